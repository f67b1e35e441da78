#pragma once

#include "messages/model/group.hpp"
#include "messages/model/settings.hpp"
#include "providers/cluster_access.hpp"

namespace nodetide {

// Every write to a node or its pods passes through here, after a fresh read. Each call throws Refusal or CallError.
class NodeGate {
 public:
  NodeGate(ClusterAccess& cluster, const Clock& clock, std::int32_t expendable_below)
      : cluster_(cluster), clock_(clock), expendable_below_(expendable_below) {}

  void mark_idle(const MarkIdle& mark, const CallGuard& call_guard);
  void taint(const BeginRemoval& removal, const CallGuard& call_guard);
  // The intent that an undo would take back, if the node carries one.
  std::optional<RemovalIntent> intent_of(const UndoRemoval& undo, const CallGuard& call_guard);
  // Lifts the taint, the intent, and a cordon that is not a person's.
  void untaint(const UndoRemoval& undo, const CallGuard& call_guard);
  // Writes the taint again, so that a predecessor's request to lift it, which may still be on its way, conflicts.
  void renew_taint(const Departure& departure, const CallGuard& call_guard);

  // The node, if it is still tainted for this removal and nothing on it forbids one.
  Node require_tainted(const NodeName& name, RemovalId removal, const CallGuard& call_guard);
  std::vector<EvictionResult> evict(const EvictPods& command, const CallGuard& call_guard);
  // Refuses with CannotSurge if the pod has to be evicted instead.
  void surge(const SurgePod& command, const CallGuard& call_guard);
  // Invariant 1: the machine's node is tainted and holds nothing, or it has none.
  void last_look(const Departure& departure, const Machine& machine, const CallGuard& call_guard);

 private:
  bool has_node(const Machine& machine, const CallGuard& call_guard);
  template <class Edit>
  void edit(const NodeName& name, const CallGuard& call_guard, const Edit& change);

  ClusterAccess& cluster_;
  const Clock& clock_;
  const std::int32_t expendable_below_;
};

}  // namespace nodetide
