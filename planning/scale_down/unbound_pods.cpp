#include "planning/scale_down/unbound_pods.hpp"

#include "planning/capacity/requests.hpp"
#include "planning/cluster/projected_cluster.hpp"
#include "planning/scale_up/never_scheduled.hpp"
#include "planning/templates/probation.hpp"

namespace nodetide {
namespace {

// The nodes that the scheduler has chosen for such a pod, while it waits for volumes to be provisioned there.
std::vector<NodeName> selected_nodes(const PodShape& shape, const Cluster& cluster) {
  std::vector<NodeName> nodes;
  for (const ClaimUse& use : shape.claims) {
    const Claim* claim = cluster.storage().claim({shape.namespace_name, use.name});
    if (claim != nullptr && !claim->bound && !claim->selected_node.empty()) nodes.push_back(claim->selected_node);
  }
  return nodes;
}

bool may_keep_a_node(const PodShape& shape, const Settings& settings) {
  return !shape.daemon && shape.priority >= settings.expendable_below;
}

bool may_be_scheduled(const UnboundPod& unbound, const NeverScheduled& never_scheduled, const Snapshot& snapshot,
                      const Settings& settings, Time now, std::optional<Time>& deadline) {
  const PodShape& shape = *unbound.pod->shape;
  if (!selected_nodes(shape, snapshot.cluster).empty()) return true;
  if (awaited_request(shape, snapshot, settings)) return false;
  if (is_pending(*unbound.pod, settings)) return never_scheduled.reason_for(shape) == nullptr;
  // No scheduler has reported on the pod, and the one that it names may not exist.
  const Time given_up = unbound.seen + scheduler_patience(GroupPolicy(settings, {}));
  if (now >= given_up) return false;
  keep_earliest(deadline, given_up);
  return true;
}

}  // namespace

void promise_room_to_unbound_pods(Commitments& commitments, const Snapshot& snapshot, const Settings& settings,
                                  Time now) {
  if (snapshot.unbound.empty()) return;
  const UnansweredByGroup none;
  ProjectedCluster projected(snapshot, none, {}, settings, now);
  // Machines of a group on probation will probably fail again, so they must not block scale-down in other zones.
  std::erase_if(projected.hosts, [](const Host& host) {
    return !host.registered && host.state->node->labels.contains(probation_label);
  });
  const NeverScheduled never_scheduled(snapshot, now);
  DemandCollector collector;
  for (const auto& [id, unbound] : snapshot.unbound) {
    const Pod& pod = *unbound.pod;
    if (projected.is_nominated(pod)) {
      commitments.drain_simulation.promise(pod.nominated, unbound.pod);
    } else if (may_keep_a_node(*pod.shape, settings) &&
               may_be_scheduled(unbound, never_scheduled, snapshot, settings, now, commitments.deadline)) {
      collector.add(unbound);
    }
  }
  std::vector<Demand> demands = collector.take();
  projected.place_on_hosts(demands, [&](const Host& host, const Demand& demand, Pods placed) {
    if (!host.registered) return;
    const NodeState& real = *snapshot.cluster.find(host.name());
    const bool must_finish_starting =
        host.kind == Host::Kind::Arriving && (!real.node->ready || check_locally(*demand.shape, real));
    if (must_finish_starting) commitments.awaited.try_emplace(host.name(), placed.front()->id());
    for (const Shared<Pod>& pod : placed) commitments.drain_simulation.promise(host.name(), pod);
  });
  for (const Demand& demand : demands) {
    if (!demand.waiting().empty()) commitments.unplaced.push_back(demand.waiting().front());
  }
}

// The pod's condition says nothing here: it keeps the reason of the last failure while the scheduler tries again.
void note_bindings(Commitments& commitments, const Snapshot& snapshot, const Settings& settings) {
  for (const auto& [id, unbound] : snapshot.unbound) {
    const Pod& pod = *unbound.pod;
    if (!may_keep_a_node(*pod.shape, settings)) continue;
    const auto keep = [&](const NodeName& node) {
      const NodeState* state = node.empty() ? nullptr : snapshot.cluster.find(node);
      if (state == nullptr || !state->node->ready) return;
      commitments.binding.try_emplace(
          node, Reason{Cause::NeededByPendingPod, "pod " + pod.id().text() + " is being bound to it"});
    };
    keep(pod.nominated);
    for (const NodeName& node : selected_nodes(*pod.shape, snapshot.cluster)) keep(node);
  }
}

}  // namespace nodetide
