#pragma once

#include "planning/cluster/projected_cluster.hpp"

namespace nodetide {

// A machine was bought for pods of this shape, and they cannot use it.
struct FailedPurchase {
  GroupId group;
  Digest shape;
  NodeName node;
  PodRef pod;
  Reason reason;
  // The local claim that the node could not serve, if that was the trouble.
  Digest storage;
  // These are for nodes that the scheduler leaves unused.
  RunningPods running;
  Duration pause{};
  // It has taken such a pod after all.
  bool withdrawn = false;
  NODETIDE_RECORD(FailedPurchase, group, shape, node, pod, reason, storage, running, pause, withdrawn);
};

// Looks at the nodes that a group has delivered for pods that still have no place in the outlook. A node that other
// pods have merely filled is no failure.
std::optional<FailedPurchase> review_scale_up(ProjectedCluster& projected, const GroupView& view,
                                              const Purchase& purchase, const Demand& demand);

// Why a new node from this template would not take such a pod, if it would not.
std::optional<Rejection> try_template(Cluster cluster, const NodeTemplate& node_template,
                                      const Shared<PodShape>& shape);

}  // namespace nodetide
