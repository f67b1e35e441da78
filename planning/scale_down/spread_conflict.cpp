#include "planning/scale_down/spread_conflict.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "planning/fit/filter_spread.hpp"
#include "planning/scale_down/drain_simulation.hpp"

namespace nodetide {
namespace {

bool spreads_over_any(const PodShape& shape, const std::vector<Shared<Pod>>& pods) {
  return std::ranges::any_of(shape.spread, [&](const SpreadConstraint& constraint) {
    return std::ranges::any_of(
        pods, [&](const Shared<Pod>& pod) { return filters::counts_in_spread(constraint, shape, *pod->shape); });
  });
}

}  // namespace

std::optional<Reason> spread_conflict(const ScratchCluster& scratch, const NodeName& node,
                                      const std::vector<Shared<Pod>>& moved) {
  std::vector<Reservation> unplaced;
  for (const auto& [host, pods] : scratch.promised_pods) {
    // A pod may be nominated to a node that is gone.
    if (scratch.cluster.find(host) == nullptr) continue;
    for (const Shared<Pod>& pod : pods) {
      if (spreads_over_any(*pod->shape, moved)) unplaced.push_back({pod, host});
    }
  }
  const auto other = std::ranges::find_if(unplaced, [&](const Reservation& r) { return r.pod->node != node; });
  if (other == unplaced.end()) return std::nullopt;
  const std::string other_pod = other->pod->id().text();

  // With all of them evicted, each must still be able to reach its place, in some order.
  Cluster cluster = scratch.cluster;
  for (const auto& [pod, host] : unplaced) cluster.remove_pod(host, *pod);
  const auto reaches_place = [&](const Reservation& reservation) {
    if (!filters::SpreadFilter(cluster, reservation.pod->shape).accepts(*cluster.find(reservation.node)->node))
      return false;
    cluster.add_pod(reservation.node, reservation.pod);
    return true;
  };
  while (!unplaced.empty()) {
    if (std::erase_if(unplaced, reaches_place) > 0) continue;
    return Reason{Cause::NoPlaceForPod,
                  fmt::format("a topology spread keeps its pods from moving at the same time as pod {}", other_pod)};
  }
  return std::nullopt;
}

}  // namespace nodetide
