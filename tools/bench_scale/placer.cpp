#include "tools/bench_scale/placer.h"

#include <algorithm>

namespace tidewater::bench {
namespace {

constexpr size_t kCandidates = 8;
constexpr size_t kMostPodsOnANode = 110;
constexpr double kLightUse = 0.3;  // Of what other nodes carry.

}  // namespace

Placer::Placer(const Blueprint& blueprint)
    : blueprint_(blueprint), tenancies_(blueprint.machines.size()), per_zone_(blueprint.apps.size()) {}

const Machine* Placer::choose(const App& app) {
  const std::vector<Machine>& machines = blueprint_.machines;
  const auto fullness = [this](const Machine& machine) {
    return requested_share(machine) / (machine.lightly_used ? kLightUse : 1);
  };
  const Machine* best = nullptr;
  const size_t first = dice_.below(machines.size());
  // Random nodes first, and then all in turn, so that none with room is missed.
  for (size_t tried = 0, admitted = 0; tried < 4 * kCandidates + machines.size() && admitted < kCandidates; ++tried) {
    const Machine& machine = machines[(tried < 4 * kCandidates ? dice_.next() : first + tried) % machines.size()];
    if (!admits(app, machine)) continue;
    ++admitted;
    if (best == nullptr || fullness(machine) < fullness(*best)) best = &machine;
  }
  return best;
}

void Placer::add(const App& app, const Machine& machine) {
  Tenancy& tenancy = tenancies_[machine.index];
  tenancy.millicores += app.pod_millicores();
  tenancy.pods.push_back(&app);
  ++per_zone_[app.index].at(machine.zone);
}

void Placer::retire(const App& app, const Machine& machine) { --per_zone_[app.index].at(machine.zone); }

void Placer::remove(const App& app, const Machine& machine) {
  Tenancy& tenancy = tenancies_[machine.index];
  tenancy.millicores -= app.pod_millicores();
  tenancy.pods.erase(std::ranges::find(tenancy.pods, &app));
}

bool Placer::is_in_fullest_zone(const App& app, const Machine& machine) const {
  return per_zone_[app.index].at(machine.zone) == std::ranges::max(per_zone_[app.index]);
}

double Placer::requested_share(const Machine& machine) const {
  return static_cast<double>(tenancies_[machine.index].millicores) /
         static_cast<double>(machine.allocatable_millicores());
}

bool Placer::admits(const App& app, const Machine& machine) const {
  const Tenancy& tenancy = tenancies_[machine.index];
  if (tenancy.pods.size() == kMostPodsOnANode) return false;
  if (tenancy.millicores + app.pod_millicores() > machine.allocatable_millicores()) return false;
  if (app.spacing == Spacing::OnePerHost) return std::ranges::count(tenancy.pods, &app) == 0;
  const auto& zones = per_zone_[app.index];
  return app.spacing == Spacing::None || zones.at(machine.zone) == std::ranges::min(zones);
}

}  // namespace tidewater::bench
