// A model of the cluster-autoscaler with its default settings, for one pool and pods of one size. It shares no code
// with Tidewater's policies. For one thread.
#pragma once

#include "tools/simulate/plant.h"

namespace tidewater::simulate {

class StockNodeLoop {
 public:
  StockNodeLoop(Plant& plant, int64_t node_millicores) : plant_(plant), node_millicores_(node_millicores) {}

  // After each second of the plant.
  void step();

 private:
  // Whether it ordered any.
  bool scale_up();
  void find_unneeded();
  void scale_down();

  Plant& plant_;
  int64_t node_millicores_;
  std::optional<int64_t> last_order_;
  std::map<uint64_t, int64_t> unneeded_since_;  // By node.
};

}  // namespace tidewater::simulate
