// Shows a plant as Kubernetes objects, agents' samples and a cloud's group, and follows what is written to those. For
// one thread.
#pragma once

#include "tools/simulate/plant.h"
#include "tools/simulator/backend.h"

namespace tidewater::simulate {

class PlantApi final : public sim::Backend {
 public:
  // Without `node`, there is no pool.
  PlantApi(ScalerSpec spec, Plant& plant, std::optional<NodeTemplate> node);

  static PoolRef pool();

  // Replaces the time, the changes, the samples and the readings of `input` by those of the second that has just ended.
  void fill(TickInput& input);
  // After any write.
  void follow_writes();

  WallTime now() const override;
  sim::ApiStore& api() override { return store_; }
  Result<> admit_eviction(const Eviction& /*eviction*/) const override { return {}; }
  void evict(const Eviction& eviction) override;
  void set_status(const PublishStatus& /*status*/) override {}
  Group describe(const std::string& id) const override;
  void set_target(const std::string& id, int64_t target) override;
  void terminate(const std::string& id, const std::string& instance) override;

 private:
  enum class Stage { Unbound, Starting, Serving, Measured };
  using Shown = std::vector<std::pair<uint64_t, Stage>>;  // By pod.

  Stage stage_of(const PlantPod& pod) const;
  Pod describe(const PlantPod& pod) const;
  // Whether anything has changed.
  bool show_pods();
  bool show_nodes();
  void lay_out_usage(std::vector<NodeUsage>& usage) const;

  Plant& plant_;
  std::optional<NodeTemplate> node_;
  Shared<PodShape> shape_;
  sim::ApiStore store_;
  uint64_t delivered_ = 0;
  Shown pods_;
  std::vector<std::pair<uint64_t, bool>> nodes_;  // With whether it is ready.
};

}  // namespace tidewater::simulate
