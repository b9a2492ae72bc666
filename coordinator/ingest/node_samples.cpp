#include "coordinator/ingest/node_samples.h"

#include "coordinator/ingest/rates.h"

namespace tidewater::ingest {
namespace {

constexpr Duration kGaugeInterval = 14500ms;  // Every fifteenth sample, whatever its jitter.

}  // namespace

bool NodeSamples::add(const wire::Sample& sample, Duration now) {
  const std::optional<Baseline>& newest = has_waiting_ ? waiting_ : drained_;
  if (newest && newest->boot_id == sample.boot_id && sample.monotonic_ns <= newest->monotonic_ns) {
    if (now - arrival_ <= kMaxRateInterval) return false;
    drained_.reset();  // The node's clock has gone back for good, as when a machine is restored from a snapshot.
  }
  const bool gauges_due = now >= gauges_due_;
  if (gauges_due) gauges_due_ = now + kGaugeInterval;
  take_slow(sample, gauges_due ? Gauges::Include : Gauges::Omit);
  waiting_ = baseline_of(sample, newest ? &*newest : nullptr);
  usage_ = usage_between(drained_ ? &*drained_ : nullptr, *waiting_, sample,
                         slow_usage_.nodes.empty() ? Gauges::Omit : Gauges::Include);
  has_waiting_ = true;
  arrival_ = now;
  return true;
}

// A later reading takes the place of one that is still waiting, so they do not pile up while no tick comes.
void NodeSamples::take_slow(const wire::Sample& sample, Gauges gauges) {
  SlowUsage earlier = std::exchange(slow_usage_, {});
  slow_.take(sample, gauges, slow_usage_);
  if (gauges == Gauges::Include) return;
  slow_usage_.nodes = std::move(earlier.nodes);
  for (VolumeUsage& volume : earlier.volumes) {
    const auto is_same = [&volume](const VolumeUsage& other) {
      return other.pod_uid == volume.pod_uid && other.volume == volume.volume;
    };
    if (slow_usage_.volumes.size() < wire::kMaxVolumes && std::ranges::none_of(slow_usage_.volumes, is_same))
      slow_usage_.volumes.push_back(std::move(volume));
  }
}

std::optional<NodeUsage> NodeSamples::drain(Duration now, SlowUsage* slow) {
  if (!std::exchange(has_waiting_, false)) return std::nullopt;
  drained_.swap(waiting_);
  SlowUsage due = std::exchange(slow_usage_, {});
  if (now - arrival_ > kMaxRateInterval) {
    gauges_due_ = {};
    return std::nullopt;
  }
  if (slow != nullptr) {
    std::ranges::move(due.nodes, std::back_inserter(slow->nodes));
    std::ranges::move(due.volumes, std::back_inserter(slow->volumes));
  }
  return std::move(usage_);
}

}  // namespace tidewater::ingest
