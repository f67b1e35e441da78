#include "actors/cluster/cluster_cache.hpp"

#include <algorithm>

namespace nodetide {
namespace {

void add_counts(NodeCounts& sum, const NodeCounts& more) {
  sum.ready += more.ready;
  sum.starting += more.starting;
  sum.unready += more.unready;
  sum.leaving += more.leaving;
  sum.booting += more.booting;
  sum.overdue += more.overdue;
  sum.failed += more.failed;
  sum.missing += more.missing;
  sum.parked += more.parked;
}

}  // namespace

void ClusterCache::observe(const Observed& observed, const Settings& settings, Time now) {
  ++snapshot.revisions.any;
  if (!traits_of(observed.source).churns) ++snapshot.revisions.structure;
  std::visit(Overloaded{[&](const Shared<Pod>& pod) { put_pod(pod, settings, now); },
                        [&](const Shared<Node>& node) { put_node(node); },
                        [&](const Shared<Group>& group) {
                          histories[group->id].group = group;
                          changed_groups.insert(group->id);
                        },
                        [&](const Shared<DaemonSet>& daemon_set) {
                          const Shared<DaemonSet> before =
                              std::exchange(snapshot.daemon_sets[observed.name], daemon_set);
                          if (before != daemon_set) touch_daemon_set(observed.name);
                        },
                        [&](const Shared<Controller>& controller) {
                          snapshot.controllers[{controller->kind, observed.name}] = controller;
                        },
                        [&](const Shared<Budget>& budget) {
                          if (!std::exchange(snapshot.budgets[observed.name], budget)) ++snapshot.revisions.load;
                        },
                        [&](const Shared<Priorities>& priorities) { snapshot.priorities = priorities; },
                        [&](const auto&) {
                          snapshot.cluster.put(observed.object);
                          if (observed.source == Source::CsiNodes) touch_owner(NodeName(observed.name.name));
                        }},
             observed.object);
}

void ClusterCache::forget(const Gone& gone) {
  ++snapshot.revisions.any;
  if (!traits_of(gone.source).churns) ++snapshot.revisions.structure;
  if (const OwnerKind kind = traits_of(gone.source).owner; kind != OwnerKind::None && kind != OwnerKind::DaemonSet) {
    snapshot.controllers.erase({kind, gone.name});
    return;
  }
  switch (gone.source) {
    case Source::Pods:
      erase_pod(gone.name);
      break;
    case Source::Nodes:
      erase_node(NodeName(gone.name.name));
      break;
    case Source::Groups:
      histories.erase(GroupId(gone.name.name));
      changed_groups.insert(GroupId(gone.name.name));
      break;
    case Source::DaemonSets:
      snapshot.daemon_sets.erase(gone.name);
      touch_daemon_set(gone.name);
      break;
    case Source::Budgets:
      snapshot.budgets.erase(gone.name);
      break;
    case Source::Priorities:
      snapshot.priorities = {};
      break;
    default:
      snapshot.cluster.erase(gone.source, gone.name);
  }
}

void ClusterCache::put_pod(const Shared<Pod>& pod, const Settings& settings, Time now) {
  const ObjectName id = pod->id();
  const UnboundPod* known = snapshot.unbound.find(id);
  const bool same_state = known != nullptr && known->pod->uid == pod->uid &&
                          is_pending(*known->pod, settings) == is_pending(*pod, settings);
  const Time seen = same_state ? known->seen : now;
  const bool renominated = known != nullptr && known->pod->nominated != pod->nominated;
  erase_pod(id);
  if (pod->node.empty()) {
    if (pod->deleted || pod->scheduling == Scheduling::Gated) return;
    snapshot.unbound[id] = {pod, seen};
    snapshot.replicas.add(pod);
    if (!is_pending(*pod, settings)) return;
    pending.insert(id);
    if (!same_state || renominated) ++snapshot.revisions.demand;
    return;
  }
  if (changed_nodes) changed_nodes->insert(pod->node);
  bound.insert(pod);
  snapshot.replicas.add(pod);
  snapshot.cluster.add_pod(pod->node, pod);
  if (pod->deleted) snapshot.terminating[id] = pod;
  if (is_resident(*pod)) {
    touch_owner(pod->node);
  } else if (!holds_node(*pod, settings.expendable_below, Time{})) {
    snapshot.expendable[id] = pod;
  }
}

void ClusterCache::erase_pod(const ObjectName& id) {
  if (const UnboundPod* unbound = snapshot.unbound.find(id)) snapshot.replicas.remove(*unbound->pod);
  snapshot.unbound.erase(id);
  if (pending.erase(id) > 0) ++snapshot.revisions.load;
  const auto found = bound.find(id);
  if (found == bound.end()) return;
  const Pod& pod = **found;
  snapshot.cluster.remove_pod(pod.node, pod);
  snapshot.replicas.remove(pod);
  if (changed_nodes && snapshot.cluster.nodes().contains(pod.node)) {
    changed_nodes->insert(pod.node);
  } else if (changed_nodes) {
    changed_nodes->erase(pod.node);
  }
  snapshot.terminating.erase(id);
  snapshot.expendable.erase(id);
  if (is_resident(pod)) touch_owner(pod.node);
  bound.erase(found);
}

void ClusterCache::put_node(Shared<Node> node) {
  const NodeName name = node->name;
  if (const NodeState* known = snapshot.cluster.find(name)) {
    // A node that turns ready again is not new again.
    std::optional<Time> first_ready = node->first_ready;
    if (known->node->uid == node->uid) keep_earliest(first_ready, known->node->first_ready);
    if (first_ready != node->first_ready) {
      Node amended = *node;
      amended.first_ready = first_ready;
      node = share(std::move(amended));
    }
    if (known->node->provider_id != node->provider_id) erase_node(name);
  }
  if (!node->provider_id.empty()) nodes_by_key[node_key(node->provider_id)].insert(name);
  snapshot.cluster.put_node(node);
  touch_owner(name);
  if (snapshot.memberships.contains(name)) return;
  snapshot.strays[name] = node;
  strays_changed = true;
  touch_claimants();
}

// A node in no group may belong to any machine that has none.
void ClusterCache::touch_claimants() {
  for (const auto& [id, view] : snapshot.groups) {
    if (view->counts.registered() < std::ssize(view->members)) changed_groups.insert(id);
  }
}

void ClusterCache::erase_node(const NodeName& name) {
  const NodeState* known = snapshot.cluster.find(name);
  if (known == nullptr) return;
  if (const auto entry = nodes_by_key.find(node_key(known->node->provider_id)); entry != nodes_by_key.end()) {
    entry->second.erase(name);
    if (entry->second.empty()) {
      nodes_by_key.erase(entry);
    } else {
      // Two nodes had one key, so neither was matched.
      for (const auto& [id, history] : histories) changed_groups.insert(id);
    }
  }
  snapshot.cluster.erase_node(name);
  occupancies.erase(name);
  if (changed_nodes) changed_nodes->erase(name);
  snapshot.strays.erase(name);
  strays_changed = true;
  touch_owner(name);
}

void ClusterCache::touch_owner(const NodeName& name) {
  if (const Membership* membership = snapshot.memberships.find(name)) changed_groups.insert(membership->group);
}

void ClusterCache::touch_daemon_set(const ObjectName& id) {
  const Owner owner{OwnerKind::DaemonSet, id.name};
  for (auto& [group, history] : histories) {
    changed_groups.insert(group);
    if (!history.learned.sample) continue;
    // What nodes that are gone taught about this DaemonSet no longer holds.
    std::erase_if(history.learned.sample->pods,
                  [&](const Shared<Pod>& pod) { return pod->shape->space == id.space && pod->shape->owner == owner; });
  }
}

void ClusterCache::put_view(const GroupId& id, Shared<GroupView> view) {
  if (const GroupView* before = snapshot.view(id)) {
    for (const Member& member : before->members) {
      const Member* now = view ? view->find(member.machine) : nullptr;
      const Membership* membership = snapshot.memberships.find(member.node);
      if (membership == nullptr || membership->group != id || (now != nullptr && now->node == member.node)) continue;
      snapshot.memberships.erase(member.node);
      const NodeState* state = snapshot.cluster.find(member.node);
      if (state == nullptr) continue;
      snapshot.strays[member.node] = state->node;
      touch_claimants();
    }
  }
  ++snapshot.revisions.any;
  ++snapshot.revisions.structure;
  if (!view) {
    snapshot.groups.erase(id);
    return;
  }
  for (const Member& member : view->members) {
    if (member.node.empty()) continue;
    const Membership membership{id, member.machine};
    const Membership* known = snapshot.memberships.find(member.node);
    if (known == nullptr || *known != membership) snapshot.memberships[member.node] = membership;
    snapshot.strays.erase(member.node);
  }
  snapshot.groups[id] = std::move(view);
}

// A management cluster may hold the groups of many clusters, and only nodes prove which are this one's.
void ClusterCache::settle_homes(std::vector<GroupId>& renewed) {
  std::set<std::string> clusters;
  for (const auto& [id, view] : snapshot.groups) {
    clusters.insert(view->group->cluster);
    if (view->counts.registered() > 0 && !view->group->cluster.empty()) homes.insert(view->group->cluster);
  }
  const auto groups = snapshot.groups;
  for (const auto& [id, view] : groups) {
    const std::string& cluster = view->group->cluster;
    // The only cluster on offer is taken for this one, until a machine bought for it turns up elsewhere.
    const std::optional<Time> grown = snapshot.status(id).memory.grown;
    const bool strayed = view->counts.missing > 0 && std::ranges::any_of(view->members, [&](const Member& member) {
                           return (member.standing == MachineState::Missing || member.standing == MachineState::Lost) &&
                                  (clusters.size() > 1 || (grown && member.since >= *grown - 1min));
                         });
    Home home = !homes.empty() || strayed ? Home::Elsewhere : Home::Unknown;
    if (cluster.empty() || homes.contains(cluster)) home = Home::Here;
    if (home == view->home) continue;
    GroupView amended = *view;
    amended.home = home;
    put_view(id, share(std::move(amended)));
    if (std::ranges::find(renewed, id) == renewed.end()) renewed.push_back(id);
  }
}

void ClusterCache::count_nodes(const Settings& settings, Time now) {
  NodeCounts counts;
  int broken = 0;
  draining = false;
  deadline.reset();
  for (const auto& [id, history] : histories) keep_earliest(deadline, history.deadline);
  for (const auto& [id, view] : snapshot.groups) {
    if (view->home != Home::Elsewhere) add_counts(counts, view->counts);
    broken += view->broken;
    draining = draining || view->draining;
  }
  // Nodes of no group, such as edge devices, may be unready for good, and say nothing about the groups' health.
  NodeCounts judged = counts;
  for (const auto& [name, node] : snapshot.strays) {
    const MachineState standing = stray_standing(*node, settings, now, deadline);
    count(counts, standing);
    if (standing != MachineState::Unready) count(judged, standing);
  }
  if (counts != snapshot.counts) {
    ++snapshot.revisions.any;
    ++snapshot.revisions.structure;
  }
  snapshot.counts = counts;
  snapshot.healthy = !too_many_broken(broken, judged, settings.health);
}

void ClusterCache::judge_occupancies(const Settings& settings, Time now) {
  const auto judge = [&](const NodeName& name) {
    const Membership* membership = snapshot.memberships.find(name);
    const NodeState* state = snapshot.cluster.find(name);
    if (membership == nullptr || state == nullptr) return;
    const Occupancy fresh = occupancy_of(*state, *snapshot.view(membership->group), snapshot, settings, now);
    if (std::exchange(occupancies[name], fresh) != fresh) ++snapshot.revisions.load;
  };
  if (changed_nodes) {
    std::ranges::for_each(*changed_nodes, judge);
  } else {
    for (const auto& [name, state] : snapshot.cluster.nodes()) judge(name);
  }
  changed_nodes = std::set<NodeName>();
}

std::vector<GroupId> ClusterCache::refresh(const Settings& settings, Time now) {
  std::vector<GroupId> renewed = build_group_views(settings, now);
  judge_occupancies(settings, now);
  return renewed;
}

std::vector<GroupId> ClusterCache::build_group_views(const Settings& settings, Time now) {
  const bool due = deadline && now >= *deadline;
  if (!due && !strays_changed && changed_groups.empty()) return {};
  for (const auto& [id, history] : histories) {
    if (history.deadline && now >= *history.deadline) changed_groups.insert(id);
  }
  std::vector<GroupId> renewed;
  for (const GroupId& id : std::exchange(changed_groups, {})) {
    const GroupView* before = snapshot.view(id);
    Shared<GroupView> view;
    if (const auto history = histories.find(id); history != histories.end()) {
      if (before == nullptr) history->second.definition = snapshot.status(id).memory.definition;
      GroupView fresh = build_group_view(history->second, snapshot, nodes_by_key, settings, now);
      if (before != nullptr) fresh.home = before->home;
      if (before != nullptr && fresh == *before) continue;
      view = share(std::move(fresh));
    } else if (before == nullptr) {
      continue;
    }
    put_view(id, std::move(view));
    renewed.push_back(id);
  }
  strays_changed = false;
  settle_homes(renewed);
  count_nodes(settings, now);
  return renewed;
}

}  // namespace nodetide
