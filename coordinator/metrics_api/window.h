// The agents' last 15 s of samples, as the means that metrics.k8s.io gives. The tick feeds it, and any thread may read
// it. Every `now` is monotonic.
#pragma once

#include <array>
#include <mutex>

#include "coordinator/model/tick.h"

namespace tidewater::metrics_api {

// Stands for all the containers of a sandboxed pod that has several. No container can have this name.
inline constexpr std::string_view kWholePod = "POD";

struct Use {
  std::string container;  // Empty for a node.
  int64_t cpu_nanocores = 0;
  int64_t working_set_kib = 0;
  bool operator==(const Use&) const = default;
};

struct Measurement {
  WallTime end{};
  Duration window{};  // Each CPU figure is the mean over exactly this long before `end`.
  std::vector<Use> uses;
};

class Window {
 public:
  // Call it every tick. `agents` is how many there are to hear.
  void take(const TickInput& input, size_t agents, Duration now);
  void clear();

  // Whether every agent has been heard for long enough, or has been waited for.
  bool is_warm() const;
  // Why an answer would mislead by what it lacks; empty if it would not.
  std::string_view obstacle(Duration now) const;

  std::vector<std::string> nodes() const;
  // These are absent unless every figure is known and fresh.
  std::optional<Measurement> of_node(const std::string& name, Duration now) const;
  std::optional<Measurement> of_pod(const Pod& pod, Duration now) const;

 private:
  static constexpr size_t kSlots = 15;

  struct Series {
    std::array<uint32_t, kSlots> millicores{};  // A ring, in step with its node's `intervals`.
    uint8_t rates = 0;                          // How many of the newest are known, with no hole.
    bool has_working_set = false;
    int64_t working_set_kib = 0;

    void add_rate(size_t slot, std::optional<int64_t> cpu_millicores);
    void set_working_set(std::optional<int64_t> kib);
  };
  static_assert(sizeof(Series) <= 72, "there is one for every container of the cluster");

  struct Span {
    size_t samples = 0;
    Duration length{};
  };

  struct NodeSeries {
    std::array<Duration, kSlots> intervals{};
    size_t newest = 0;
    size_t rates = 0;
    bool has_gauges = false;
    Duration heard_at{};
    WallTime heard_wall{};
    Series machine;
    Shared<UsageLayout> layout;
    std::vector<uint64_t> keys;  // Of containers and sandboxed pods, in the order of the last sample.
    std::vector<Series> series;  // One for each key.

    void add(const NodeUsage& usage, const NodeGauges* gauges);
    void line_up(const NodeUsage& usage);
    const Series* find(uint64_t key) const;
    size_t slot_before_newest(size_t steps) const { return (newest + kSlots - steps) % kSlots; }
    Span span(size_t most_samples) const;
    std::optional<Measurement> measure(const std::vector<std::pair<std::string, const Series*>>& parts) const;
  };

  const NodeSeries* fresh_node(const std::string& name, Duration now) const;

  mutable std::mutex mutex_;
  std::map<std::string, NodeSeries> nodes_;
  std::optional<Duration> ticked_at_;
  std::optional<Duration> warming_since_;
  bool warm_ = false;
  bool sees_cluster_ = false;
  bool hears_nobody_ = false;
};

}  // namespace tidewater::metrics_api
