#include "coordinator/ingest/receiver.h"

#include <algorithm>
#include <bit>

#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"
#include "common/wire/descriptors.h"

namespace tidewater::ingest {
namespace {

constexpr Duration kTendInterval = 50ms;
constexpr size_t kTendsPerSecond = 1s / kTendInterval;

}  // namespace

Result<std::unique_ptr<Receiver>> Receiver::start(const Options& options) {
  Result<std::vector<Keys>> keys = std::vector{options.keys};
  if (!options.key_directory.empty()) keys = read_keys(options.key_directory);
  if (!keys) return fail(ErrorKind::Invalid, "{}", keys.error().message);
  auto subscriber = Subscriber::open(keys->front());
  if (!subscriber) return fail(subscriber.error());
  wire::raise_descriptor_limit();
  return std::unique_ptr<Receiver>(new Receiver(options, std::move(*keys), std::move(*subscriber)));
}

Receiver::Receiver(const Options& options, std::vector<Keys> keys, std::unique_ptr<Subscriber> subscriber)
    : subscriber_(std::move(subscriber)),
      key_directory_(options.key_directory),
      links_(options.silence_limit, std::max<size_t>(1, options.dials_per_second / kTendsPerSecond)) {
  links_.use_keys(std::move(keys));
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Receiver::set_agents(std::vector<AgentAddress> agents) {
  const std::scoped_lock lock(mutex_);
  if (agents == agents_) return;
  agents_ = std::move(agents);

  for (auto& [name, node] : nodes_) node.agents.clear();
  changed_urls_.emplace();
  for (const AgentAddress& agent : agents_) {
    if (const auto endpoint = wire::make_endpoint(agent.ip, agent.port)) {
      nodes_[agent.node].agents.push_back(*endpoint);
      changed_urls_->insert(endpoint->url());
    } else {
      log::warning("cannot dial the agent of node {}: {}", agent.node, endpoint.error().message);
    }
  }
  std::erase_if(nodes_, [](const auto& entry) { return entry.second.agents.empty(); });
  link_log_.want(*changed_urls_, monotonic_now());
}

std::vector<NodeUsage> Receiver::drain(SlowUsage* slow) {
  const std::scoped_lock lock(mutex_);
  const Duration now = monotonic_now();
  std::vector<NodeUsage> usages;
  usages.reserve(std::exchange(waiting_nodes_, 0));
  for (auto& [name, node] : nodes_) {
    if (auto usage = node.samples.drain(now, slow)) usages.push_back(std::move(*usage));
  }
  return usages;
}

void Receiver::wait_for_samples(Duration patience, const std::stop_token& stop) const {
  constexpr Duration kLongestLull = 40ms;
  const Duration deadline = monotonic_now() + patience;
  do {
    const std::scoped_lock lock(mutex_);
    if (waiting_nodes_ >= nodes_.size() || monotonic_now() - last_arrival_ > kLongestLull) return;
  } while (monotonic_now() < deadline && sleep_for(stop, 5ms));
}

Counters Receiver::counters() const {
  const std::scoped_lock lock(mutex_);
  return counters_;
}

uint64_t Receiver::superseded() const {
  const std::scoped_lock lock(mutex_);
  return superseded_;
}

KeyProgress Receiver::key_progress() const {
  const std::scoped_lock lock(mutex_);
  KeyProgress progress;
  std::ranges::transform(links_.keys(), std::back_inserter(progress.agent_publics), &Keys::agent_public);
  const auto is_behind = [this, now = monotonic_now()](const wire::Endpoint& agent) {
    return links_.is_behind(agent.url(), now);
  };
  for (const auto& [name, node] : nodes_) {
    if (std::ranges::any_of(node.agents, is_behind)) progress.nodes_behind.push_back(name);
  }
  return progress;
}

LinkLog Receiver::link_log() const {
  const std::scoped_lock lock(mutex_);
  return link_log_;
}

void Receiver::run(const std::stop_token& stop) {
  for (size_t round = 1; !stop.stop_requested(); ++round) {
    if (round % kTendsPerSecond == 0 && !key_directory_.empty()) follow_keys();
    const Duration until = monotonic_now() + kTendInterval;
    for (Duration left = kTendInterval; left > 0ms; left = until - monotonic_now()) {
      subscriber_->receive(left, [this](const Message& message) { accept(message); });
    }
    tend_links();
  }
}

void Receiver::accept(const Message& message) {
  const Result<> decoded = wire::decode_into(message.bytes, sample_);
  const std::string& peer = message.peer_ip;
  const std::scoped_lock lock(mutex_);
  if (message.bytes.size() > wire::kMaxSampleBytes) {
    count_drop(&Counters::oversized, peer, decoded.error().message);
    return;
  }
  if (message.has_more_parts || !decoded) {
    count_drop(&Counters::malformed, peer, decoded ? "it has several parts" : decoded.error().message);
    return;
  }
  const auto found = nodes_.find(sample_.node);
  if (found == nodes_.end() || std::ranges::count(found->second.agents, peer, &wire::Endpoint::ip) == 0) {
    count_drop(&Counters::wrong_peer, peer, fmt::format("the agent of node {} is not at that address", sample_.node));
    return;
  }
  const Duration now = monotonic_now();
  for (const wire::Endpoint& agent : found->second.agents) {
    if (agent.ip == peer) links_.heard(agent.url(), now);
  }
  link_log_.heard(peer, sample_, now, wall_now());
  const bool supersedes = found->second.samples.has_waiting();
  if (!found->second.samples.add(sample_, now)) {
    count_drop(&Counters::out_of_order, peer, "it is no newer than the last");
    return;
  }
  ++counters_.received;
  if (supersedes) {
    ++superseded_;
  } else {
    ++waiting_nodes_;
    last_arrival_ = now;
  }
}

void Receiver::follow_keys() {
  auto keys = read_keys(key_directory_);
  const std::string problem = keys ? "" : keys.error().message;
  if (std::exchange(key_problem_, problem) != problem && !keys)
    log::warning("the last good keys stay in use: {}", problem);
  if (!keys || *keys == links_.keys()) return;
  if (read_keys(key_directory_).value_or(std::vector<Keys>{}) != *keys) return;  // They changed between the two files.
  log::info("took up {} of keys", counted(std::ssize(*keys), "set"));
  const std::scoped_lock lock(mutex_);
  links_.use_keys(std::move(*keys));
}

void Receiver::tend_links() {
  std::unique_lock lock(mutex_);
  if (const auto urls = std::exchange(changed_urls_, std::nullopt)) links_.want(*urls);
  const Duration now = monotonic_now();
  for (const LinkEvent& event : subscriber_->take_events()) links_.observe(event, now);
  superseded_ += subscriber_->take_shed_count();
  const LinkPlan plan = links_.plan(now);
  for (const std::string& url : plan.failed_handshakes) {
    count_drop(&Counters::wrong_key, url, "the handshake failed; give the agents and the coordinators the same Secret");
  }
  for (const std::string& url : plan.cut_for_size) count_drop(&Counters::oversized, url, "it is far too large");
  lock.unlock();

  for (const std::string& url : plan.hang_up) subscriber_->hang_up(url);
  for (const std::string& url : plan.dial) {
    if (subscriber_->use(links_.keys_for(url))) subscriber_->dial(url);
  }
}

// With the mutex held. The 1st, 2nd, 4th and so on of a reason are logged, so that no agent can fill the log.
void Receiver::count_drop(uint64_t Counters::* reason, std::string_view peer, std::string_view why) {
  const uint64_t count = ++(counters_.*reason);
  link_log_.dropped(peer, {reason, std::string(why), monotonic_now()});
  if (std::has_single_bit(count)) log::warning("dropped a sample from {}: {} ({} like it so far)", peer, why, count);
}

}  // namespace tidewater::ingest
