// Carries one action out, from fresh reads to the write. Blocking; several threads may share one executor.
#pragma once

#include <functional>

#include "coordinator/actuator/edges.h"

namespace tidewater {

class Executor {
 public:
  // `current_term` is asked before every write, and answers 0 unless the lease is certainly ours. `clock` can be left
  // out where no action is ever late. `pace` may delay each call to the cluster.
  Executor(Cluster& cluster, Cloud& cloud, std::function<uint64_t()> current_term, std::function<WallTime()> clock = {},
           std::function<void(const Operation&)> pace = {})
      : cluster_(cluster),
        cloud_(cloud),
        current_term_(std::move(current_term)),
        clock_(std::move(clock)),
        pace_(std::move(pace)) {}

  Outcome execute(const Action& action) const;

 private:
  Cluster& cluster_;
  Cloud& cloud_;
  std::function<uint64_t()> current_term_;
  std::function<WallTime()> clock_;
  std::function<void(const Operation&)> pace_;
};

}  // namespace tidewater
