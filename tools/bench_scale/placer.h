// The stand-in scheduler. It keeps nodes evenly used, but for the light ones. Not shared between threads.
#pragma once

#include <array>

#include "tools/bench_scale/blueprint.h"
#include "tools/bench_scale/dice.h"

namespace tidewater::bench {

class Placer {
 public:
  explicit Placer(const Blueprint& blueprint);

  // Null if no node can take another pod of that app.
  const Machine* choose(const App& app);
  void add(const App& app, const Machine& machine);
  // A terminating pod no longer counts for its zone, but holds its room until it is removed.
  void retire(const App& app, const Machine& machine);
  void remove(const App& app, const Machine& machine);

  bool is_in_fullest_zone(const App& app, const Machine& machine) const;
  double requested_share(const Machine& machine) const;

 private:
  struct Tenancy {
    int64_t millicores = 0;
    std::vector<const App*> pods;
  };

  bool admits(const App& app, const Machine& machine) const;

  const Blueprint& blueprint_;
  std::vector<Tenancy> tenancies_;                     // By machine.
  std::vector<std::array<int64_t, kZones>> per_zone_;  // By app.
  Dice dice_{2};
};

}  // namespace tidewater::bench
