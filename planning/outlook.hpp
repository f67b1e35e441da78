#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "planning/packing.hpp"
#include "planning/snapshot.hpp"

namespace nodetide {

// Unbound pods of one shape, oldest first.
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

  [[nodiscard]] Pods waiting() const { return Pods(pods).subspan(placed); }
};

// Groups pods by shape.
class Gathering {
 public:
  void add(const UnboundPod& unbound);
  // In packing order.
  std::vector<Demand> take();

 private:
  std::vector<Demand> demands_;
  // One for each demand. Creation times are whole seconds, so a burst has few.
  std::vector<std::map<Time, std::vector<Shared<Pod>>>> by_age_;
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
class Outlook {
 public:
  Outlook(const Snapshot& snapshot, const UnansweredByGroup& unanswered, const Settings& settings, Time now);

  // The target that the group has or has been asked for.
  [[nodiscard]] int size_of(const GroupId& group) const;
  // True if the pod has been charged to the node that the scheduler nominated.
  [[nodiscard]] bool is_nominated(const Pod& pod) const;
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
  std::vector<Uid> nominated_;
  int names_ = 0;
};

// Takes expendable pods out of a scratch cluster, and returns the nodes that had any, sorted.
std::vector<NodeName> drop_expendable_pods(Cluster& cluster, const Snapshot& snapshot);

}  // namespace nodetide
