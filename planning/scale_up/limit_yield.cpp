#include "planning/scale_up/limit_yield.hpp"

#include <algorithm>

namespace nodetide {
namespace {

void subtract_empty_nodes(LimitUsage& usage, const Snapshot& snapshot) {
  for (const auto& [id, view] : snapshot.groups) {
    int removable = view->staying - view->group->min_size;
    for (const Member& member : view->members) {
      const NodeState* state = snapshot.cluster.find(member.node);
      const bool leaving = member.machine_state == MachineState::Leaving;
      if (state == nullptr || (!leaving && removal_ban(*state->node))) continue;
      if (!std::ranges::all_of(state->pods, [](const Shared<Pod>& pod) { return is_resident(*pod); })) continue;
      if (!leaving && removable-- <= 0) continue;
      usage.totals.add(state->node.get(), -1);
      usage.shares.add(id, -1);
    }
  }
}

}  // namespace

bool spare_room_must_yield(Pods unplaced, std::span<const CandidateGroup> candidates, LimitUsage usage,
                           const Snapshot& snapshot, const Settings& settings) {
  std::vector<const CandidateGroup*> limited;
  for (const CandidateGroup& group : candidates) {
    const std::optional<Reason> limit = unplaced.empty() ? std::nullopt : group.limit_reached(usage, settings);
    if (limit && (limit->cause == Cause::ClusterLimit || limit->cause == Cause::FleetLimit)) limited.push_back(&group);
  }
  if (limited.empty()) return false;
  subtract_empty_nodes(usage, snapshot);
  return std::ranges::any_of(limited, [&](const CandidateGroup* group) {
    return !group->limit_reached(usage, settings) && std::ranges::any_of(unplaced, [&](const Shared<Pod>& pod) {
      return !check_locally(*pod->shape, group->empty) &&
             !try_template(snapshot.cluster, *group->view->node_template, pod->shape);
    });
  });
}

}  // namespace nodetide
