#include "planning/scale_up/scale_up_review.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "planning/templates/node_template.hpp"
#include "planning/templates/probation.hpp"

namespace nodetide {
namespace {

struct PurchaseFault {
  std::string text;
  bool lacks_storage = false;
};

std::optional<PurchaseFault> fault_of(ProjectedCluster& projected, const GroupView& view, const Member& member,
                                      const Shared<PodShape>& shape) {
  const NodeState& state = *projected.cluster.find(member.node);
  const auto is_like = [&](const Shared<Pod>& pod) { return pod->shape->digest == shape->digest; };
  const bool unready = member.standing == MachineState::Unready;
  if (std::ranges::any_of(state.pods, is_like) || (unready && member.proved)) return std::nullopt;
  if (unready) return PurchaseFault{state.node->ready ? "kept a startup taint" : "did not become ready"};

  NodeState emptied{.node = state.node};
  for (const Shared<Pod>& pod : state.pods) {
    if (!is_resident(*pod)) continue;
    emptied.pods.push_back(pod);
    emptied.requested += pod->shape->requests;
  }
  const bool unused = emptied.pods.size() == state.pods.size();
  if (!unused && !check_locally(*shape, emptied)) return std::nullopt;

  const std::optional<Rejection> rejection = Fit(projected.cluster, shape).explain(emptied);
  if (!rejection || (member.proved && rejection->rule == Rule::Taint)) return std::nullopt;
  // A pod may rightly have to wait for other zones or pods, unless the template claims that it need not.
  const bool topological = rejection->rule >= Rule::Spread;
  if (topological && (!view.node_template || try_template(projected.cluster, *projected.node_template(view), shape)))
    return std::nullopt;
  return PurchaseFault{"does not take it: " + rejection->detail, rejection->rule == Rule::VolumeBinding};
}

// Whatever has made the planners disagree, a node that is removed as empty must not be bought again at once for a pod
// that has been waiting all its life.
std::optional<PurchaseFault> fault_of_removed(ProjectedCluster& projected, const GroupView& view, const Member& member,
                                              const Demand& demand) {
  const NodeState& state = *projected.cluster.find(member.node);
  const NodeMarks& marks = state.node->marks;
  if (!marks.intent || (marks.cordoned && !marks.intent->cordoned) || member.standing != MachineState::Running)
    return std::nullopt;
  if (std::min(demand.seen, demand.waiting().front()->created) > member.since) return std::nullopt;
  if (!std::ranges::all_of(state.pods, [](const Shared<Pod>& pod) { return is_resident(*pod); })) return std::nullopt;
  Node before = *state.node;
  before.marks = {};
  std::erase_if(before.taints, [](const Taint& taint) {
    return taint.key == deletion_taint_key || taint.key == "node.kubernetes.io/unschedulable";
  });
  if (check_locally(*demand.real_shape(), NodeState{.node = share(std::move(before))})) return std::nullopt;
  if (!view.node_template || try_template(projected.cluster, *projected.node_template(view), demand.shape))
    return std::nullopt;
  if (projected.has_probation() && relies_on_probation(projected.cluster, *demand.shape, *state.node))
    return std::nullopt;
  return PurchaseFault{"is being removed as empty while the pod still waits"};
}

Digest largest_local_claim(const Cluster& cluster, const PodShape& shape) {
  const std::vector<LocalClaim> claims = local_claims(cluster.storage(), shape);
  return claims.empty() ? Digest() : std::ranges::max_element(claims, {}, &LocalClaim::bytes)->digest();
}

}  // namespace

std::optional<FailedPurchase> review_scale_up(ProjectedCluster& projected, const GroupView& view,
                                              const Purchase& purchase, const Demand& demand) {
  for (const Member& member : view.members) {
    if (member.node.empty() || member.since < purchase.first || member.standing == MachineState::Leaving) continue;
    // A cordon or a later loss says nothing about what was bought.
    if (member.relapsed || (!member.tainted && projected.cluster.find(member.node)->node->marks.cordoned)) continue;
    const std::optional<PurchaseFault> fault = member.tainted ? fault_of_removed(projected, view, member, demand)
                                                              : fault_of(projected, view, member, demand.real_shape());
    if (!fault) continue;
    const Pod& pod = *demand.waiting().front();
    return FailedPurchase{
        view.group->id,
        purchase.shape,
        member.node,
        {pod.id(), pod.uid},
        {Cause::PurchaseDidNotHelp,
         fmt::format("node {} was bought for pod {} but {}", member.node.value, pod.id().text(), fault->text)},
        fault->lacks_storage ? largest_local_claim(projected.cluster, *demand.real_shape()) : Digest()};
  }
  return std::nullopt;
}

std::optional<Rejection> try_template(Cluster cluster, const NodeTemplate& node_template,
                                      const Shared<PodShape>& shape) {
  const NodeName name("~new");
  Fit fit(cluster, shape);
  fit.add_node(instantiate(node_template, name), node_template.attach_limits);
  return fit.explain(*cluster.find(name));
}

}  // namespace nodetide
