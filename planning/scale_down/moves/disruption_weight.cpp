#include <cstdlib>
#include "planning/scale_down/moves/search.hpp"

namespace nodetide {
namespace {

// Each three digits add as much as an ordinary pod weighs, since people choose such values by order of magnitude.
double weight_of_value(std::int64_t value) {
  double weight = 1;
  for (std::int64_t rest = std::abs(value); rest > 0; rest /= 10) weight += 1.0 / 3;
  return value < 0 ? 1 / weight : weight;
}

}  // namespace

double disruption_weight(const Pod& pod, const Drain& drain, const Snapshot& snapshot) {
  const PodShape& shape = *pod.shape;
  const double weight = weight_of_value(shape.priority) * weight_of_value(pod.deletion_cost);
  // A Job's pod loses its work, and a StatefulSet's must stop before it can start again.
  const bool slow = shape.owner.kind == OwnerKind::Job || shape.owner.kind == OwnerKind::StatefulSet;
  const std::optional<WorkloadId> workload = workload_id(shape);
  const bool outage = workload && snapshot.replicas.ready_of(*workload) == 1 && !drain.surges_for(pod);
  return weight * (slow ? 2 : 1) * (outage ? 2 : 1);
}

}  // namespace nodetide
