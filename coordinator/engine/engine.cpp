#include "coordinator/engine/engine.h"

#include "common/lookup.h"
#include "common/text.h"
#include "coordinator/engine/ledger.h"
#include "coordinator/engine/notes.h"
#include "coordinator/model/changes.h"

namespace tidewater {

Engine::Engine(const Checkpoint& checkpoint) : memory_(checkpoint.memory) {
  cluster_.apply(checkpoint.cluster);
  line_up_scalers();
  for (Turn& turn : turns_) turn.roster.refresh(world(), sample_layouts_, *turn.scaler);
}

TickOutput Engine::step(const TickInput& input) {
  memory_.tick = input.tick;
  memory_.wall = input.wall;
  memory_.offline = input.offline;
  if (input.own_pod) memory_.own_pod = input.own_pod;
  Ledger ledger(memory_, cluster_);
  follow_process(input, ledger);
  follow_settings(input, ledger);
  apply_and_note(input.cluster, cluster_, ledger);
  take_samples(input);
  take_slow_usage(input);
  take_metrics(input);
  note_pool_sizes(input.pools, cluster_, memory_, ledger);
  take_pools(input);
  ledger.settle(input.outcomes);

  const World present = world();
  run_workloads(present, ledger);
  run_pools(present, ledger);
  run_volumes(present, ledger);
  return std::move(ledger).finish();
}

World Engine::world() const {
  return {memory_.now(),   memory_.wall,        memory_.settings, cluster_,          memory_.usage,
          memory_.metrics, memory_.pod_metrics, memory_.offline,  memory_.term != 0, memory_.own_pod};
}

void Engine::follow_process(const TickInput& input, Ledger& ledger) {
  if (input.restarted) {  // Windows outlive the process; its view of the world and its actions do not.
    cluster_ = {};
    census_.clear();
    memory_.term = 0;
    memory_.flights.clear();
    memory_.standings.clear();
    ledger.announce({Code::Started});
  }
  if (input.gap > 0s) {
    ledger.announce({.code = Code::Gap, .span = input.gap});
    for (auto& [key, scaler] : memory_.scalers) scaler.note_gap(input.gap);
  }
  const bool lost_sight = input.restarted || input.gap >= kSampleLifetime;
  if (lost_sight) {
    turns_.clear();  // The rosters point into what goes here.
    turns_stamp_ = {};
    memory_.usage.clear();
    memory_.gauges.clear();  // This and the next have rates, to which the time that we missed would be lost.
    memory_.claims.clear();
    memory_.metrics.clear();
    memory_.nodes.clear();  // A node may have had pods in the meantime.
    memory_.expectations.clear();
    memory_.reservation = {};
    memory_.last_scan.reset();
  }

  const bool took_over = input.term != 0 && input.term != memory_.term;
  if (memory_.term != 0 && input.term != memory_.term) ledger.announce({Code::LostLeadership});
  if (took_over) {
    ledger.announce({Code::BecameLeader});
    memory_.expectations.clear();  // What it decided as a standby was never written, so no pods will come of it.
  }
  memory_.term = input.term;
  if (lost_sight || took_over) {
    for (auto& [name, pool] : memory_.pools) {
      pool.awaited = true;
      pool.read_at = memory_.now();
    }
  }
}

void Engine::follow_settings(const TickInput& input, Ledger& ledger) {
  const bool known_error = input.settings_error == memory_.settings_error;
  if (input.settings) {
    const bool first = input.restarted && memory_.settings == Settings{};
    ledger.announce({.code = Code::SettingsChanged,
                     .detail = to_lower(name_of(input.settings->mode)),
                     .changes = first ? std::vector<KeyChange>() : changes_between(memory_.settings, *input.settings)});
    memory_.settings = *input.settings;
    census_.clear();
    memory_.settings_error.clear();
    memory_.last_scan.reset();

    std::map<std::string, PoolMemory> pools;
    for (const PoolSettings& pool : memory_.settings.nodes.pools) {
      const PoolMemory* old = lookup(memory_.pools, pool.ref.name);
      pools[pool.ref.name] = old && old->ref == pool.ref ? *old : PoolMemory{.ref = pool.ref, .read_at = memory_.now()};
    }
    if (memory_.settings.nodes.discovering) pools.merge(memory_.pools);  // The others may yet be found again.
    memory_.pools = std::move(pools);
  }
  if (input.settings_error) {
    memory_.settings_error = *input.settings_error;
    if (!input.settings_error->empty() && !known_error)
      ledger.announce({Code::SettingsRejected, *input.settings_error});
  }
}

}  // namespace tidewater
