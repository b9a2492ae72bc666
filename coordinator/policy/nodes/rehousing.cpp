#include "coordinator/policy/nodes/rehousing.h"

#include <ranges>

namespace tidewater {

Rehousing::Rehousing(Placement& placement, std::vector<NodeId> homes)
    : placement_(placement),
      homes_(std::move(homes)),
      guests_(placement.layout().sites().size()),
      cursor_by_class_(placement.layout().classes().size()) {}

std::optional<Reason> Rehousing::empty(NodeId node, const std::vector<const Pod*>& pods, const Veto& veto) {
  std::vector<Tenant> homeless = guests_[node];
  for (const Pod* pod : pods) homeless.push_back({pod, placement_.class_of(*pod)});
  // The hardest first. A class's needs are in the order of their names, so CPU leads.
  std::ranges::stable_sort(homeless, std::greater<>{},
                           [this](const Tenant& tenant) { return placement_.needs(tenant.pods).front().amount; });

  const size_t before = placement_.mark();
  cursors_before_.clear();
  placement_.withdraw(node);
  std::vector<std::pair<NodeId, Tenant>> moves;
  // One pod's affinity or spread may need another to have moved.
  for (size_t moved_before = SIZE_MAX; !homeless.empty() && moves.size() != moved_before;) {
    moved_before = moves.size();
    std::erase_if(homeless, [&](const Tenant& tenant) {
      const auto home = find_home(tenant.pods);
      if (!home) return false;
      placement_.place(tenant.pods, *home);
      moves.emplace_back(*home, tenant);
      return true;
    });
  }
  std::optional<Reason> problem =
      homeless.empty() ? veto(std::span(placement_.steps()).subspan(before)) : no_place_for(homeless.front(), node);
  if (!problem) {
    for (const auto& [home, tenant] : moves) guests_[home].push_back(tenant);
    return std::nullopt;
  }
  placement_.roll_back_to(before);
  for (const auto& [cursor, position] : std::views::reverse(cursors_before_)) cursors_[cursor] = position;
  return problem;
}

Reason Rehousing::no_place_for(const Tenant& tenant, NodeId node) {
  const Pod& stuck = *tenant.pod;
  const bool is_guest = stuck.node != placement_.layout().node(node).name;
  return {Code::NoPlaceToMovePods,
          fmt::format("{}/{}{}{}", stuck.key.ns, stuck.key.name,
                      is_guest ? ", which is to move here from " + stuck.node : "", example_refusal(tenant.pods))};
}

size_t Rehousing::cursor_of(ClassId pods) {
  std::optional<size_t>& cursor = cursor_by_class_[pods];
  if (!cursor) {
    cursor = cursor_by_build_.try_emplace(placement_.build_of(pods), cursors_.size()).first->second;
    if (*cursor == cursors_.size()) cursors_.push_back(0);
  }
  return *cursor;
}

std::optional<NodeId> Rehousing::find_home(ClassId pods) {
  const std::vector<Site>& sites = placement_.layout().sites();
  const auto could_hold = [&](NodeId home) {
    ++steps_;
    return sites[home].present && placement_.could_hold(pods, home);
  };
  const size_t cursor = cursor_of(pods);
  size_t& first = cursors_[cursor];
  cursors_before_.emplace_back(cursor, first);
  while (first < homes_.size() && !could_hold(homes_[first])) ++first;
  for (const NodeId home : std::span(homes_).subspan(first)) {
    if (could_hold(home) && placement_.fits(pods, home)) return home;
  }
  return std::nullopt;
}

// A node that has the room says more than one that is merely full.
std::string Rehousing::example_refusal(ClassId pods) {
  const size_t first_with_room = cursors_[cursor_of(pods)];
  const auto present = [this](NodeId home) { return placement_.layout().sites()[home].present; };
  const auto home = first_with_room < homes_.size() ? homes_.begin() + static_cast<ptrdiff_t>(first_with_room)
                                                    : std::ranges::find_if(homes_, present);
  if (home == homes_.end()) return {};
  return fmt::format(" ({}, for one, {})", placement_.layout().node(*home).name, placement_.refusal(pods, *home));
}

}  // namespace tidewater
