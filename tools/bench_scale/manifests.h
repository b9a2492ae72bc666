// The JSON of everything but pods. A renderer refers to the blueprint's parts and to templates, which must outlive it.
#pragma once

#include <nlohmann/json.hpp>

#include "tools/bench_scale/object_store.h"
#include "tools/bench_scale/pod_manifest.h"

namespace tidewater::bench {

struct Counts {
  int64_t generation = 1;
  int64_t replicas = 0;
  int64_t ready = 0;
};

// Any object, which must have a name.
Renderer renderer_of(nlohmann::json object);

Renderer deployment_renderer(const App& app, const PodTemplate& pods, WallTime created, Counts counts);
Renderer replica_set_renderer(const App& app, const PodTemplate& pods, WallTime created, Counts counts);
std::string scale_text(const App& app, int64_t replicas, int64_t version);

// Stores what the cluster's own controllers never change. `scaler_spec` is merged into every scaler's spec.
void store_fixtures(ObjectStore& store, const Blueprint& blueprint, const std::vector<PodTemplate>& templates,
                    const nlohmann::json& scaler_spec);

}  // namespace tidewater::bench
