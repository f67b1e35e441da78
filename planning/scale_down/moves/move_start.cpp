#include "planning/scale_down/moves/move_start.hpp"

#include <chrono>

namespace nodetide {

Removal removal_for(const Disruption& disruption, Time now) {
  const Candidate& candidate = *disruption.candidate;
  const Node& node = candidate.node();
  return {.node = node.name,
          .uid = node.uid,
          .group = candidate.group().id,
          .machine = candidate.member.machine,
          .reason = disruption.reason,
          .began = now,
          .drains = !candidate.drain().moving.empty(),
          .was_cordoned = node.marks.cordoned};
}

std::optional<Reason> begin_move(const CheckedMove& move, DrainSimulation& simulation, std::vector<MoveStart>& starts,
                                 Time now) {
  const std::vector<Shared<Pod>> pods = move.pods();
  const std::vector<GroupNodes>& purchases = move.draft.purchases;
  const bool needs_purchases =
      !purchases.empty() && DrainSimulation(simulation).vacate_together(move.plan.nodes, pods, {}).failure;
  if (std::optional<Reason> failure = simulation.vacate_together(move.plan.nodes, pods, {}, purchases).failure)
    return failure;

  const MoveIntent intent{.cause = move.plan.cause,
                          .began = std::chrono::floor<std::chrono::seconds>(now),
                          .additions = purchases,
                          .nodes = move.plan.nodes.size() > 1 ? move.plan.nodes : std::vector<NodeName>()};
  MoveStart& start =
      starts.emplace_back(MoveStart{{.intent = intent, .hosts = move.plan.hosts, .needed_additions = needs_purchases}});
  for (const Disruption& disruption : move.disruptions) start.removals.push_back(removal_for(disruption, now));
  return std::nullopt;
}

}  // namespace nodetide
