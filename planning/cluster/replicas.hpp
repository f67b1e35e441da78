#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "messages/model/pod.hpp"
#include "planning/cluster/cow_map.hpp"

namespace nodetide {

// The pods of one controller, or of all the ReplicaSets of one Deployment.
using WorkloadId = Id<std::uint64_t, struct WorkloadIdTag>;

// No value for pods whose readiness serves nobody, or that nothing replaces: bare pods, Jobs and DaemonSets.
std::optional<WorkloadId> workload_id(const PodShape& shape);

// The name of the Deployment behind the shape's ReplicaSet, or empty.
std::string_view deployment_of(const PodShape& shape);

// For each workload, how many of its pods are ready, and which are not.
struct Replicas {
  void add(const Shared<Pod>& pod);
  void remove(const Pod& pod);

  [[nodiscard]] int ready_of(WorkloadId workload) const;
  [[nodiscard]] std::vector<const Pod*> unready_of(WorkloadId workload) const;

  CowMap<WorkloadId, int> ready;
  // By workload, and the digest of the pod's name. Terminating pods are among them.
  CowMap<std::pair<WorkloadId, Digest>, Shared<Pod>> unready;

  NODETIDE_RECORD(Replicas, ready, unready);
};

inline bool is_serving(const Pod& pod) { return pod.ready && !pod.deleted; }

}  // namespace nodetide
