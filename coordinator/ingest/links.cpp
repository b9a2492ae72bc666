#include "coordinator/ingest/links.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tidewater::ingest {
namespace {

constexpr Duration kMinBackoff = 500ms;
constexpr Duration kMaxBackoff = 4s;
// An agent cuts its links to take up new keys, just after a sample. This has them back before the next.
constexpr Duration kMinBackoffInRotation = 100ms;
constexpr Duration kLongSilence = 30s;
// Where CPU is short, more handshakes at once would all outlast the silence limit, and be tried again without end.
constexpr size_t kPlansOfUnansweredDials = 30;

}  // namespace

void Links::use_keys(std::vector<Keys> keys) {
  for (auto& [url, link] : links_) {
    if (keys.front() != keys_.front()) link.heard_with_newest = false;
    const auto kept = std::ranges::find(keys, keys_[link.key_index]);
    if (kept == keys.end()) {
      if (link.dialled) next_.hang_up.push_back(url);
      link = {};
    } else {
      link.key_index = kept - keys.begin();
    }
  }
  keys_ = std::move(keys);
}

void Links::want(const std::set<std::string>& urls) {
  for (const auto& [url, link] : links_) {
    if (link.dialled && !urls.contains(url)) next_.hang_up.push_back(url);
  }
  std::erase_if(links_, [&urls](const auto& entry) { return !urls.contains(entry.first); });
  for (const std::string& url : urls) links_.try_emplace(url);
}

void Links::heard(const std::string& url, Duration now) {
  const auto found = links_.find(url);
  if (found == links_.end() || !found->second.dialled) return;
  found->second.deadline = now + silence_limit_;
  found->second.answered = true;
  found->second.backoff = {};
  found->second.heard_with_newest = found->second.key_index == 0;
  found->second.quiet_since = now;
}

void Links::observe(const LinkEvent& event, Duration now) {
  const auto found = links_.find(event.url);
  if (found == links_.end()) return;
  Link& link = found->second;
  if (!link.dialled) return;

  const bool refused = event.kind == LinkEvent::Kind::HandshakeFailed;
  const size_t next_key_index = refused ? (link.key_index + 1) % keys_.size() : 0;
  if (refused && next_key_index == 0) next_.failed_handshakes.push_back(event.url);
  if (event.kind == LinkEvent::Kind::CutForSize) next_.cut_for_size.push_back(event.url);
  hang_up(event.url, link, now, next_key_index);
}

LinkPlan Links::plan(Duration now) {
  std::vector<decltype(links_)::value_type*> due;
  size_t room = kPlansOfUnansweredDials * max_dials_per_plan_;
  for (auto& entry : links_) {
    auto& [url, link] = entry;
    if (link.dialled && !link.answered && room > 0) --room;
    if (now < link.deadline) continue;
    if (link.dialled) {
      hang_up(url, link, now);
    } else {
      due.push_back(&entry);
    }
  }
  // The longest wait goes first, so that agents that keep failing cannot starve the others.
  std::ranges::sort(due, {}, [](const auto* entry) { return std::tie(entry->second.deadline, entry->first); });
  due.resize(std::min({due.size(), max_dials_per_plan_, room}));
  for (auto* entry : due) {
    auto& [url, link] = *entry;
    link.dialled = true;
    link.answered = false;
    link.deadline = now + silence_limit_;
    link.quiet_since = link.quiet_since.value_or(now);
    next_.dial.push_back(url);
  }
  return std::exchange(next_, {});
}

bool Links::is_behind(const std::string& url, Duration now) const {
  const auto found = links_.find(url);
  if (found == links_.end()) return true;  // It has yet to be wanted.
  return !found->second.heard_with_newest && now - found->second.quiet_since.value_or(now) < kLongSilence;
}

void Links::hang_up(const std::string& url, Link& link, Duration now, size_t next_key_index) {
  link.dialled = false;
  link.key_index = next_key_index;
  link.backoff = std::clamp(2 * link.backoff, keys_.size() > 1 ? kMinBackoffInRotation : kMinBackoff, kMaxBackoff);
  link.deadline = now + link.backoff;
  next_.hang_up.push_back(url);
}

}  // namespace tidewater::ingest
