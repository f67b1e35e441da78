#pragma once

#include <map>
#include <set>

#include "planning/cluster/build_group_view.hpp"
#include "planning/scale_down/drain_rules.hpp"

namespace nodetide {

// All that the cluster actor knows of the cluster: the next snapshot, and the indexes that keep it up to date.
struct ClusterCache {
  struct PodsByName {
    using is_transparent = void;
    static auto key(const Shared<Pod>& pod) { return std::tie(pod->shape->namespace_name, pod->name); }
    static auto key(const ObjectName& id) { return std::tie(id.namespace_name, id.name); }
    bool operator()(const auto& left, const auto& right) const { return key(left) < key(right); }
  };

  void observe(const Observed& observed, const Settings& settings, Time now);
  void forget(const Gone& gone);
  // Rebuilds the views of groups that events or time have changed. Returns those with a new view, and those that have
  // gone.
  std::vector<GroupId> refresh(const Settings& settings, Time now);

  Snapshot snapshot;
  // When `refresh` next has something to do by the passing of time alone.
  std::optional<Time> deadline;

  std::set<Shared<Pod>, PodsByName> bound;
  NodesByKey nodes_by_key;
  std::map<GroupId, GroupHistory> histories;
  // The provider's names for this cluster: those of groups that have had a node here.
  std::set<std::string> homes;
  std::set<GroupId> changed_groups;
  bool strays_changed = false;
  std::set<ObjectName> pending;
  bool draining = false;
  std::map<NodeName, Occupancy> occupancies;
  // Nodes whose pods have changed since their occupancy was computed. Unset before the first time, which means all.
  std::optional<std::set<NodeName>> changed_nodes;
  // The last shape that was given the specs of its claims. The next pod is likely to have the same.
  Shared<PodShape> completed;
  NODETIDE_RECORD(ClusterCache, snapshot, deadline, bound, nodes_by_key, histories, homes, changed_groups,
                  strays_changed, pending, draining, occupancies, changed_nodes, completed);

 private:
  void put_pod(const Shared<Pod>& pod, const Settings& settings, Time now);
  void erase_pod(const ObjectName& id);
  void put_node(Shared<Node> node);
  void erase_node(const NodeName& name);
  void touch_groups_missing_nodes();
  void touch_owner(const NodeName& name);
  void touch_all_groups();
  void touch_daemon_set(const ObjectName& id);

  // cluster_cache_claims.cpp
  Shared<Pod> with_claim_specs(const Shared<Pod>& pod);
  void put_device_claim(const Shared<DeviceClaim>& claim, const Settings& settings, Time now);
  void set_slice(const std::string& name, const Shared<DeviceSlice>& slice);
  void count_consumer(const Pod& pod, int change);

  // cluster_cache_refresh.cpp
  void put_view(const GroupId& id, Shared<GroupView> view);
  void settle_homes(std::vector<GroupId>& renewed);
  void count_nodes(const Settings& settings, Time now);
  std::vector<GroupId> build_group_views(const Settings& settings, Time now);
  void update_occupancies(const Settings& settings, Time now);
};

}  // namespace nodetide
