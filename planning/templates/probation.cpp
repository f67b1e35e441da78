#include "planning/templates/probation.hpp"

#include <algorithm>

#include "planning/fit/filter_node.hpp"
#include "planning/fit/filter_spread.hpp"

namespace nodetide {

bool is_on_probation(const GroupView& view, const GroupMemory& memory) {
  std::optional<Time> failed;
  if (memory.backoff) failed = memory.backoff->failed;
  for (const ShapeBackoff& shape_backoff : memory.shape_backoffs) {
    if (shape_backoff.backoff.reason.cause == Cause::PurchaseDidNotHelp)
      failed = std::max(failed, std::optional(shape_backoff.backoff.failed));
  }
  return failed && std::ranges::none_of(view.members, [&](const Member& member) {
           return member.since >= failed && member.machine_state == MachineState::Running && !member.promised;
         });
}

bool relies_on_probation(Cluster& cluster, const PodShape& shape, const Node& node) {
  if (node.labels.contains(probation_label)) return false;
  const NodeSelector certain{{{.labels = {{std::string(probation_label), Operator::DoesNotExist}}}}};
  return std::ranges::any_of(shape.spread, [&](const SpreadConstraint& constraint) {
    if (constraint.topology_key == hostname_label) return false;
    PodShape without_probation{
        .namespace_name = shape.namespace_name, .labels = shape.labels, .tolerations = shape.tolerations};
    without_probation.spread.emplace_back(constraint).honor_affinity = true;
    if (constraint.honor_affinity) {
      without_probation.node_selector = shape.node_selector;
      without_probation.node_affinity = shape.node_affinity;
    }
    filters::restrict_to(without_probation, certain);
    return !filters::SpreadFilter(cluster, seal(std::move(without_probation))).accepts(node);
  });
}

}  // namespace nodetide
