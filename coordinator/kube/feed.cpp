#include "coordinator/kube/feed.h"

#include <algorithm>

#include "common/clock.h"
#include "common/log.h"
#include "coordinator/kube/readers.h"
#include "coordinator/kube/resources.h"

namespace tidewater::kube {
namespace {

constexpr size_t kMaxEventBytes = size_t{16} << 20;
// A watch with nothing to say shows that it works only by ending on time, so the first after a break is a short one.
constexpr std::chrono::seconds kProbeDuration = 1s;
constexpr Duration kShortestWatch = 500ms;
constexpr Duration kLongestRetryAfter = 1min;

std::string explain(Kind kind, const Error& error) {
  std::string text = fmt::format("cannot follow {}: {}", resource_name(kind), error.message);
  if (error.kind == ErrorKind::Denied) {
    text += "; the coordinator needs list and watch on them, as the chart's role tidewater-observe grants";
  }
  if (error.kind == ErrorKind::NotFound && (kind == Kind::WorkloadScaler || kind == Kind::NodePoolState)) {
    text += fmt::format("; apply the {} CRD from deploy/manifests/, or set the chart's crds.install", name_of(kind));
  }
  return text;
}

}  // namespace

Feed::Feed(Client& client, Kind kind, WatchOptions options)
    : client_(client),
      kind_(kind),
      options_(std::move(options)),
      mirror_(kind),
      backoff_(options_.first_backoff),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

// The lock keeps a list from being declared complete between the two steps.
void Feed::drain(ClusterChanges& changes) {
  const std::scoped_lock lock(mutex_);
  mirror_.drain(changes);
  if (monotonic_now() < trusted_until_) changes.current_kinds.push_back(kind_);
}

std::vector<std::string> Feed::problems() const {
  std::vector<std::string> problems = mirror_.problems();
  const std::scoped_lock lock(mutex_);
  if (!problem_.empty() && monotonic_now() >= trusted_until_) problems.insert(problems.begin(), problem_);
  return problems;
}

void Feed::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const Result<> result = version_.empty() ? list(stop) : watch(stop);
    if (!result && !stop.stop_requested()) back_off(result.error(), stop);
    mirror_.forget_unused_shapes();
  }
}

Result<> Feed::list(const std::stop_token& stop) {
  mirror_.begin_list();
  auto version =
      list_items(client_, {.path = collection_path(kind_), .page_size = options_.page_size, .stop = stop},
                 [&](const Field& item) { mirror_.add_listed(read_key(kind_, item), read_object(kind_, item), stop); });
  if (!version) return fail(version.error());
  mirror_.finish_list(stop);
  version_ = std::move(*version);
  broken_ = false;
  trust_until(monotonic_now() + options_.grace);
  return {};
}

Result<> Feed::watch(const std::stop_token& stop) {
  const std::chrono::seconds duration = broken_ ? kProbeDuration : options_.watch_duration;
  Result<> events;
  const Request request{
      .path = fmt::format("{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                          collection_path(kind_), duration.count(), http::escape(version_)),
      .timeout = duration + options_.grace,
      .stop = stop,
      .on_data = [&](std::string_view data) { return (events = take_data(data)).has_value(); }};
  partial_line_.clear();
  const Duration began = monotonic_now();
  if (!broken_) trust_until(began + request.timeout);
  const auto response = client_.exchange(request);
  if (!events) return events;
  if (!response) return fail(response.error());
  if (!response->ok()) {
    Error error = error_of(request, *response);
    retry_after_ = std::min(response->retry_after().value_or(0s), kLongestRetryAfter);
    // Refusals that concern the version, and not us or the server's load, last until we list again.
    if (error.kind == ErrorKind::NotFound || error.kind == ErrorKind::Invalid || response->status == 504) start_over();
    if (response->status == kGone) error.kind = ErrorKind::Unavailable;
    return fail(error);
  }
  const Duration lasted = monotonic_now() - began;
  if (lasted < kShortestWatch) return fail(ErrorKind::Unavailable, "the API server ended the watch at once");
  if (lasted > request.timeout) return fail(ErrorKind::Unavailable, "this process was paused during the watch");

  broken_ = false;
  backoff_ = options_.first_backoff;
  if (std::exchange(logged_, std::nullopt)) log::info("following {} again", resource_name(kind_));
  return {};
}

Result<> Feed::take_data(std::string_view data) {
  for (size_t end = data.find('\n'); end != std::string_view::npos; end = data.find('\n')) {
    partial_line_.append(data.substr(0, end));
    data.remove_prefix(end + 1);
    if (auto taken = take_event(partial_line_); !taken) return taken;
    partial_line_.clear();
  }
  partial_line_.append(data);
  if (partial_line_.size() <= kMaxEventBytes) return {};
  start_over();
  return fail(ErrorKind::Corrupt, "a watch event is larger than {} bytes", kMaxEventBytes);
}

Result<> Feed::take_event(std::string_view line) {
  if (trim(line).empty()) return {};
  const Field event = document_.parse(line).value_or(Field{});
  const std::string type = event["type"].text();
  const Field object = event["object"];
  if (type == "ERROR") {
    const int64_t code = object["code"].integer().value_or(0);
    if (code != kTooManyRequests) start_over();
    return fail(ErrorKind::Unavailable, "the watch ended with status {}: {}", code,
                printable(object["message"].text()));
  }

  std::string version = object["metadata"]["resourceVersion"].text();
  const bool exists = type == "ADDED" || type == "MODIFIED";
  if (version.empty() || (!exists && type != "DELETED" && type != "BOOKMARK")) {
    start_over();  // We cannot tell what we would miss by skipping it.
    return fail(ErrorKind::Corrupt, "a watch event makes no sense");
  }
  if (exists) mirror_.update(read_key(kind_, object), mirror_.compact(read_object(kind_, object)));
  if (type == "DELETED") mirror_.remove(read_key(kind_, object));
  version_ = std::move(version);
  return {};
}

void Feed::start_over() {
  version_.clear();
  trust_until({});
}

void Feed::back_off(const Error& error, const std::stop_token& stop) {
  broken_ = true;
  const std::string problem = explain(kind_, error);
  {
    const std::scoped_lock lock(mutex_);
    trusted_until_ = std::min(trusted_until_, monotonic_now() + options_.grace);
    problem_ = problem;
  }
  if (std::exchange(logged_, error.kind) != error.kind) log::warning("{}", problem);

  // The jitter keeps every kind and replica from returning to a restarted server at the same instant.
  const Duration pause{std::uniform_int_distribution(backoff_.count() / 2, backoff_.count())(random_)};
  backoff_ = std::min(2 * backoff_, options_.longest_backoff);
  sleep_for(stop, std::max(pause, std::exchange(retry_after_, {})));
}

void Feed::trust_until(Duration time) {
  const std::scoped_lock lock(mutex_);
  trusted_until_ = time;
  if (time > Duration{}) problem_.clear();
}

}  // namespace tidewater::kube
