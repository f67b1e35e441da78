#pragma once

#include <optional>

#include "messages/model/pod.hpp"

namespace nodetide {

struct Namespace {
  ObjectName id;
  Labels labels;
  NODETIDE_STORED_RECORD(Namespace, "Namespace", (id, "id"), (labels, "labels"));
};

// A ReplicaSet, ReplicationController, StatefulSet or Job: what would bring an evicted pod back.
struct Controller {
  OwnerKind kind = OwnerKind::ReplicaSet;
  ObjectName id;
  // Only for ReplicaSets and ReplicationControllers.
  std::optional<int> replicas;
  NODETIDE_STORED_RECORD(Controller, "Controller", (kind, "kind"), (id, "id"), (replicas, "replicas"));
};

struct DaemonSet {
  ObjectName id;
  // A pod as the controller would create it: defaults applied and its tolerations added.
  Shared<PodShape> shape;
  // The template's spec.nodeName is set, so it never runs on a new node.
  bool pinned = false;
  NODETIDE_STORED_RECORD(DaemonSet, "DaemonSet", (id, "id"), (shape, "shape"), (pinned, "pinned"));
};

// A PodDisruptionBudget.
struct DisruptionBudget {
  ObjectName id;
  std::optional<LabelSelector> selector;
  // status.disruptionsAllowed, or zero while the status lags behind the spec.
  int allowed = 0;
  int healthy = 0;
  int desired = 0;
  int expected = 0;
  bool always_evict_unready = false;
  NODETIDE_STORED_RECORD(DisruptionBudget, "Budget", (id, "id"), (selector, "selector"), (allowed, "allowed"),
                         (healthy, "healthy"), (desired, "desired"), (expected, "expected"),
                         (always_evict_unready, "always_evict_unready"));
};

}  // namespace nodetide
