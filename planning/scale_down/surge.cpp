#include "planning/scale_down/surge.hpp"

#include <fmt/core.h>
#include <algorithm>

namespace nodetide {
namespace {

bool is_for_many_nodes(const std::string& mode) { return mode == "ReadWriteMany" || mode == "ReadOnlyMany"; }

// Why a second pod of this shape could not run on another node meanwhile.
Impediment twin_obstacle(const PodShape& shape, const Cluster& cluster) {
  for (const ClaimUse& use : shape.claims) {
    const Claim* claim = cluster.storage().claim({shape.namespace_name, use.name});
    if (!use.ephemeral && (claim == nullptr || std::ranges::none_of(claim->access_modes, is_for_many_nodes)))
      return Impediment{fmt::format("its volume {} is for one node at a time", use.name)};
  }
  for (const DeviceClaimUse& use : shape.device_claims) {
    const DeviceClaim* claim =
        use.shared.empty() ? nullptr : cluster.device_ledger().claim({shape.namespace_name, use.shared});
    if (claim != nullptr && claim->allocation && claim->allocation->nodes)
      return Impediment{fmt::format("its claim {} keeps its devices until the pod has gone", use.shared)};
  }
  if (admits({.key = std::string(deletion_taint_key)}, shape.tolerations))
    return Impediment{"it tolerates the deletion taint, so its successor could start on the same node"};
  if (!shape.disks.empty()) return Impediment{"its disk is for one node at a time"};
  for (const AffinityTerm& term : shape.anti_affinity) {
    if (term.topology_key != hostname_label && term.selector && term.selector->matches(shape.labels))
      return Impediment{"its anti-affinity may keep a second pod from starting"};
  }
  for (const AffinityTerm& term : shape.affinity) {
    if (term.selector && term.selector->matches(shape.labels))
      return Impediment{"its affinity would tie a second pod to where the first is"};
  }
  // The old pod still counts in its zone, and may do so against the only zone that has room.
  for (const SpreadConstraint& rule : shape.spread) {
    if (rule.topology_key != hostname_label && rule.max_skew == 1 && rule.selector &&
        rule.selector->matches(shape.labels))
      return Impediment{"its topology spread may keep a second pod from starting"};
  }
  return {};
}

}  // namespace

SurgeRuling rule_on_surge(const Pod& pod, const Snapshot& snapshot) {
  const PodShape& shape = *pod.shape;
  const Shared<Controller>* found =
      snapshot.controllers.find({shape.owner.kind, {shape.namespace_name, shape.owner.name}});
  if (found == nullptr || !pod.ready) return {};
  const Controller& controller = **found;
  const auto obstacle = [&](std::string_view why) {
    return SurgeRuling{
        .obstacle = Reason{
            Cause::CannotSurge,
            fmt::format("pod {} is a lone replica that cannot have its successor first: {}", pod.id().text(), why)}};
  };
  const bool alone = controller.replicas == 1 || controller.ordinals == 1;
  if (controller.deployment.empty()) return alone ? obstacle("it belongs to no Deployment") : SurgeRuling{};

  const Shared<Deployment>* deployment = snapshot.deployments.find({shape.namespace_name, controller.deployment});
  if (deployment == nullptr) return alone ? obstacle("nodetide cannot see its Deployment") : SurgeRuling{};
  if ((*deployment)->replicas != 1) return {};
  if ((*deployment)->replaces == pod.uid && (*deployment)->cannot_surge && has_successor(pod, snapshot)) {
    return {.obstacle =
                Reason{Cause::SuccessorNotReady,
                       fmt::format("pod {} has a successor that does not start, so it may be the last that works",
                                   pod.id().text())}};
  }
  if (const Impediment why = surge_obstacle(**deployment, pod.uid))
    return obstacle(fmt::format("its Deployment {} cannot be restarted, because {}", controller.deployment, why.why()));
  if (const Impediment why = twin_obstacle(shape, snapshot.cluster)) return obstacle(why.why());
  return {.surge = Surge{pod.uid, controller.deployment}};
}

bool has_successor(const Pod& pod, const Snapshot& snapshot) {
  const WorkloadId workload = workload_id(*pod.shape).value_or(WorkloadId());
  return snapshot.replicas.ready_of(workload) > 1 ||
         std::ranges::any_of(snapshot.replicas.unready_of(workload), [](const Pod* other) { return !other->deleted; });
}

}  // namespace nodetide
