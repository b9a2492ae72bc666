// One pod at one moment. It is small, since its names and ids are worked out when they are needed.
#pragma once

#include "tools/bench_scale/blueprint.h"
#include "tools/bench_scale/dice.h"

namespace tidewater::bench {

enum class Stage { Unbound, Bound, Running, Ready, Terminating, Gone };
enum class Part { Sandbox, Main, Sidecar };

struct LivePod {
  uint64_t serial = 0;
  const App* app = nullptr;
  const Machine* machine = nullptr;
  Stage stage = Stage::Unbound;
  WallTime created;
  WallTime started;  // Zero until its containers run.
  WallTime changed;  // When it reached its stage.

  bool has_started() const { return started != WallTime{}; }
  std::string name() const { return app->pod_owner() + "-" + generated_suffix(serial, 5); }
  std::string key() const { return app->ns + "/" + name(); }
  std::string uid() const { return Dice(4 * serial + 3).uuid(); }
  std::string container_id(Part part) const { return Dice(4 * serial + static_cast<uint64_t>(part)).hex(64); }
};

}  // namespace tidewater::bench
