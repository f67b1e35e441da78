#include "planning/scale_up/limit_usage.hpp"

#include <algorithm>

namespace nodetide {
namespace {

// They count towards a maximum even on a new node that seems to have lost them, or is no longer waited for.
void add_absent_gpus(Totals& totals, const GroupView& view, const Cluster& cluster) {
  for (const Member& member : view.members) {
    if (!member.young) continue;
    const Node& node = *cluster.find(member.node)->node;
    const Node* expected = member.promised.get();
    const bool overdue = member.due && !member.promised;
    if ((member.relapsed || overdue) && view.node_template && gpu_count(node) < gpu_count(view.node_template->node))
      expected = &view.node_template->node;
    if (expected == nullptr) continue;
    totals.add(&node, -1);
    totals.add(expected, 1);
  }
}

}  // namespace

void LimitUsage::add(const GroupView& view) {
  totals.add(&view.node_template->node, 1);
  shares.add(view.group->id);
}

void LimitUsage::add_arriving(const Snapshot& snapshot, const ProjectedCluster& projected) {
  for (const auto& [id, view] : snapshot.groups) {
    if (view->home == Home::Elsewhere) continue;
    const int size = std::max(projected.size_of(id), snapshot.status(id).possible);
    const NodeCounts& counts = view->counts;
    totals.add(view->node_template ? &view->node_template->node : nullptr,
               unlisted_machines(*view, size) + counts.booting + counts.overdue + counts.failed + counts.missing);
    add_absent_gpus(totals, *view, snapshot.cluster);
  }
}

}  // namespace nodetide
