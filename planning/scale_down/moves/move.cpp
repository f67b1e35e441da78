#include "planning/scale_down/moves/move.hpp"

#include <cmath>
#include "messages/codec/digest.hpp"
#include "messages/model/text.hpp"
#include "planning/cost/worth.hpp"

namespace nodetide {

WorkloadId mover_id(const PodShape& shape) {
  return workload_id(shape).value_or(WorkloadId(digest_of(shape.namespace_name, shape.owner).value));
}

std::int64_t eviction_rank(const PodShape& shape) {
  constexpr std::int64_t step = 1'000'000'000;
  const std::int64_t size = std::llround(std::min(worth_of(shape.requests), 1e5) * 1000);
  // The pods that these seek should have their new places first.
  if (!shape.affinity.empty()) return size - step;
  const bool choosy = !shape.anti_affinity.empty() || !shape.host_ports.empty() || gpu_count(shape.requests) > 0 ||
                      !shape.device_claims.empty();
  return choosy ? size + step : size;
}

std::string describe_nodes(const std::vector<GroupNodes>& nodes) {
  std::vector<std::string> parts;
  parts.reserve(nodes.size());
  for (const GroupNodes& each : nodes) parts.push_back(counted(each.count, "node") + " of " + each.group.value);
  return join(parts, " and ");
}

}  // namespace nodetide
