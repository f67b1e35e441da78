#include "providers/simulated/tally.hpp"

namespace nodetide::simulated {
namespace {

double hours_in(Duration duration) { return std::chrono::duration<double, std::ratio<3600>>(duration).count(); }

}  // namespace

Tally::Tally(World& world) : world_(world) {
  for (const GroupId& id : world.cloud.ids()) {
    totals_.groups[id] = {};
    counted_until_[id] = world.now();
  }
  for (const Shared<Node>& node : world.objects.list<Node>(Source::Nodes)) count_node(node->name, 1);
  for (auto& [id, group] : totals_.groups) group.first = std::exchange(group.added, 0);
  world.history.listen([this](const Happening& happening) {
    if (const auto* change = std::get_if<Change>(&happening)) observe(*change);
    const auto* landed = std::get_if<Landed>(&happening);
    if (landed != nullptr && std::holds_alternative<EvictionWrite>(landed->call)) ++totals_.evictions;
  });
}

void Tally::observe(const Change& change) {
  if (change.source == Source::Nodes && !(change.before && change.after)) {
    count_node(NodeName(change.name.name), change.after ? 1 : -1);
  }
  const Pod* old = change.was<Pod>();
  const Pod* pod = change.is<Pod>();
  if (old == nullptr || pod == nullptr || !old->node.empty() || pod->node.empty()) return;
  ++totals_.pods_bound;
  ++waits_[(world_.now() - pod->created) / 100ms * 100ms];
}

void Tally::count_node(const NodeName& node, int step) {
  const GroupId id = world_.cloud.group_of(node);
  if (id.empty()) return;
  GroupTotals& group = totals_.groups[id];
  group.node_hours += group.last * hours_in(world_.now() - std::exchange(counted_until_[id], world_.now()));
  group.last += step;
  group.peak = std::max(group.peak, group.last);
  ++(step > 0 ? group.added : group.removed);
}

Duration Tally::wait_at(std::int64_t percentile) const {
  std::int64_t seen = 0;
  for (const auto& [wait, pods] : waits_) {
    seen += pods;
    if (seen * 100 >= totals_.pods_bound * percentile) return wait;
  }
  return {};
}

Totals Tally::totals() const {
  Totals totals = totals_;
  totals.median_wait = wait_at(50);
  totals.p99_wait = wait_at(99);
  totals.longest_wait = wait_at(100);
  for (const Shared<Pod>& pod : world_.objects.list<Pod>(Source::Pods))
    totals.pods_pending += pod->node.empty() ? 1 : 0;
  for (auto& [id, group] : totals.groups)
    group.node_hours += group.last * hours_in(world_.now() - counted_until_.at(id));
  return totals;
}

}  // namespace nodetide::simulated
