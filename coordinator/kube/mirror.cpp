#include "coordinator/kube/mirror.h"

#include <ranges>

#include "common/lookup.h"
#include "common/text.h"
#include "coordinator/kube/resources.h"
#include "coordinator/model/fingerprint.h"

namespace tidewater::kube {
namespace {

constexpr size_t kMaxFaultsShown = 5;
constexpr size_t kSpareShapes = 1024;

}  // namespace

Result<Parsed> Mirror::compact(Result<Parsed> parsed) {
  if (Pod* pod = parsed ? std::get_if<Pod>(&parsed->object) : nullptr) pod->shape = *shapes_.insert(pod->shape).first;
  return parsed;
}

void Mirror::update(const ObjectKey& key, Result<Parsed> parsed) {
  if (parsed) {
    set(key, std::move(parsed->object));
    note_fault(key, parsed->fault.empty()
                        ? ""
                        : fmt::format("cannot read all of {}: {}", describe({kind_, key}), parsed->fault));
    return;
  }
  // Nothing scales a workload that is missing. A missing pool state would mean that no intent is open, so it stays.
  if (kind_ != Kind::NodePoolState) set(key, std::nullopt);
  note_fault(key, parsed.error().message);
}

void Mirror::remove(const ObjectKey& key) {
  set(key, std::nullopt);
  note_fault(key, "");
}

void Mirror::begin_list() {
  ++list_;
  listed_.clear();
  listed_with_faults_.clear();
}

void Mirror::add_listed(const ObjectKey& key, Result<Parsed> parsed, const std::stop_token& stop) {
  const bool is_sound = parsed && parsed->fault.empty();
  if (!is_sound) listed_with_faults_.insert(key);
  if (Known* known = lookup(known_, key)) {
    known->list = list_;
    if (is_sound && known->fingerprint == Fingerprint::of(parsed->object)) return;
  }
  listed_.insert_or_assign(key, compact(std::move(parsed)));
  if (listed_.size() >= batch_) hand_over_listed(stop);
}

void Mirror::finish_list(const std::stop_token& stop) {
  hand_over_listed(stop);
  std::vector<ObjectKey> gone;
  for (const auto& [key, known] : known_) {
    if (known.list != list_) gone.push_back(key);
  }
  for (const ObjectKey& key : gone) {
    wait_for_drain(stop);
    set(key, std::nullopt);
  }
  const std::scoped_lock lock(mutex_);
  std::erase_if(faults_, [this](const auto& fault) { return !listed_with_faults_.contains(fault.first); });
}

void Mirror::hand_over_listed(const std::stop_token& stop) {
  while (!listed_.empty()) {
    wait_for_drain(stop);
    auto entry = listed_.extract(listed_.begin());
    update(entry.key(), std::move(entry.mapped()));
  }
}

void Mirror::wait_for_drain(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  drained_.wait(lock, stop, [this] { return pending_.size() < batch_; });
}

void Mirror::drain(ClusterChanges& changes) {
  std::unique_lock lock(mutex_);
  auto pending = std::exchange(pending_, {});
  lock.unlock();
  drained_.notify_all();
  changes.upserted.reserve(changes.upserted.size() + pending.size());
  for (auto& [key, change] : pending) {
    if (change.after) {
      changes.upserted.push_back(std::move(*change.after));
    } else {
      changes.removed.push_back({kind_, key});
    }
  }
}

std::vector<std::string> Mirror::problems() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> problems;
  for (const auto& [key, fault] : faults_ | std::views::take(kMaxFaultsShown)) problems.push_back(fault);
  if (faults_.size() > kMaxFaultsShown) {
    problems.push_back(
        fmt::format("cannot read {} more of the {}", faults_.size() - kMaxFaultsShown, resource_name(kind_)));
  }
  return problems;
}

void Mirror::set(const ObjectKey& key, std::optional<Object> object) {
  const Known* known = lookup(known_, key);
  const std::optional<uint64_t> before = known != nullptr ? std::optional(known->fingerprint) : std::nullopt;
  const std::optional<uint64_t> after = object ? std::optional(Fingerprint::of(*object)) : std::nullopt;
  if (after == before) return;
  if (after) {
    known_[key] = {*after, list_};
  } else {
    known_.erase(key);
  }

  const std::scoped_lock lock(mutex_);
  const auto change = pending_.try_emplace(key, Change{.before = before}).first;
  change->second.after = std::move(object);
  if (after == change->second.before) pending_.erase(change);
}

void Mirror::note_fault(const ObjectKey& key, const std::string& fault) {
  const std::scoped_lock lock(mutex_);
  if (fault.empty()) {
    faults_.erase(key);
  } else {
    faults_[key] = fault;
  }
}

void Mirror::forget_unused_shapes() {
  if (shapes_.size() <= shapes_in_use_ + kSpareShapes) return;
  std::erase_if(shapes_, [](const Shared<PodShape>& shape) { return !shape.has_other_owners(); });
  shapes_in_use_ = shapes_.size();
}

}  // namespace tidewater::kube
