#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "planning/cluster/packing.hpp"
#include "planning/cluster/snapshot.hpp"
#include "planning/templates/local_storage.hpp"

namespace nodetide {

// Unbound pods of one shape, in the order in which they came.
struct Demand {
  Shared<PodShape> shape;
  std::vector<Shared<Pod>> pods;
  // The first `placed` have a place.
  std::size_t placed = 0;
  // When the core saw the first of them.
  Time seen;
  // Checks spent on this shape in this pass.
  std::int64_t work = 0;
  // How many of them one node may take, whatever its size.
  std::int64_t most_per_node = 0;
  // If these pods stand in for teams: the real shape of each team's first pod.
  Shared<PodShape> leader;
  // The group whose first node must show its storage before more is bought for these pods.
  GroupId awaits_probe;
  // A node was not bought because only a group on probation would have made room for it in the spread.
  bool awaits_probation = false;

  [[nodiscard]] Pods waiting() const { return Pods(pods).subspan(placed); }
  // The shape that purchases and lessons are recorded for.
  [[nodiscard]] const Shared<PodShape>& real_shape() const { return leader ? leader : shape; }
};

// With no pods yet.
Demand demand_for(const Shared<PodShape>& shape, Time seen);
void sort_for_packing(std::vector<Demand>& demands);

// Groups pods by shape.
class DemandCollector {
 public:
  void add(const UnboundPod& unbound);
  // In packing order.
  std::vector<Demand> take();

 private:
  std::vector<Demand> demands_;
  // One for each demand, by when the pods were seen and created. A pod that has a machine on its way so keeps it, and
  // the next purchase is for a later one.
  std::vector<std::map<std::pair<Time, Time>, std::vector<Shared<Pod>>>> by_age_;
  std::map<Digest, std::size_t> positions_;
  std::size_t latest_ = 0;
};

// Proposals that a group has not answered yet, as far as a snapshot shows.
struct Unanswered {
  int size = 0;
  std::vector<Digest> shapes;
};
using UnansweredByGroup = std::map<GroupId, Unanswered>;

// The cluster as it is about to be: arriving machines have started, short-lived pods have left, and nominated pods
// have their nodes. Pods that find a place here need no new node.
class ProjectedCluster {
 public:
  ProjectedCluster(const Snapshot& snapshot, const UnansweredByGroup& unanswered, const Settings& settings, Time now);

  // The target that the group has or has been asked for.
  [[nodiscard]] int size_of(const GroupId& group) const;
  // True if the pod has been charged to the node that the scheduler nominated.
  [[nodiscard]] bool is_nominated(const Pod& pod) const;
  // The group's template, with the labels that say what this plan assumes of it. Null if it has none.
  [[nodiscard]] const NodeTemplate* node_template(const GroupView& view) const;
  // The group's hosts that were not present when the outlook was made.
  [[nodiscard]] int arriving(const GroupId& group) const;
  // Only a node of the group can show whether it has the storage for such a pod.
  [[nodiscard]] bool needs_probe(const GroupView& view, const PodShape& shape) const;
  // Some group is on probation, and some pod spreads.
  [[nodiscard]] bool has_probation() const { return has_probation_; }
  // Adds a machine that the provider does not list yet.
  Host& add_machine(const GroupView& view, Host::Kind kind);
  // A name that no real node can have.
  NodeName next_name(const GroupId& group);

  // Places what fits on present and arriving nodes.
  void absorb(std::vector<Demand>& demands, const OnPlaced& placed);

  Cluster cluster;
  // A deque, so that adding a host moves no other.
  std::deque<Host> hosts;
  // When the outlook changes by the passing of time alone.
  std::optional<Time> deadline;

 private:
  struct Assumptions {
    NodeTemplate node_template;
    Labels storage;
    bool probation = false;
  };

  void make_assumptions();
  bool assume_of_new_node(const Member& member, const Assumptions& assumed);
  void drop_passing_pods();
  void charge_nominated_pods();
  void keep_promise(const Member& member, const GroupView& view);
  void add_hosts();
  void add_machines_on_their_way();
  [[nodiscard]] bool was_bought_for(const GroupId& group, Digest shape) const;

  const Snapshot& snapshot_;
  const UnansweredByGroup& unanswered_;
  const Settings& settings_;
  Time now_;
  LocalStorage local_storage_;
  // For the groups of which anything is assumed.
  std::map<GroupId, Assumptions> assumptions_;
  bool has_probation_ = false;
  std::map<GroupId, int> arriving_;
  std::vector<Uid> nominated_;
  int names_ = 0;
};

// Takes expendable pods out of a scratch cluster, and returns the nodes that had any, sorted.
std::vector<NodeName> drop_expendable_pods(Cluster& cluster, const Snapshot& snapshot);

}  // namespace nodetide
