#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "planning/cluster/packing.hpp"

namespace nodetide {

// A private copy of the cluster, on which both planners simulate scheduling. Its hosts are the nodes that may take
// pods: present ones, arriving ones, and those that a plan adds. It also tracks the room reserved for pods on each.
class ScratchCluster {
 public:
  explicit ScratchCluster(const Snapshot& snapshot) : cluster(snapshot.cluster) { cluster.assume_allocations(); }

  // Frees the room of expendable pods, for pods that may preempt them. Comes before `add_present_hosts`.
  void drop_expendable_pods(const Snapshot& snapshot);
  // Puts `group_label` on the nodes of groups with headroom. Comes before `add_present_hosts`.
  void label_groups(const Snapshot& snapshot);
  // Makes a host of each node that is ready, is not being removed, and is `usable`. Comes before `add_machine`.
  void add_present_hosts(const std::function<bool(const Node&)>& usable);
  // Adds a host for a machine that has no node yet.
  Host& add_machine(const NodeTemplate& node_template, const GroupId& group, Host::Kind kind);
  // A name that no real node can have.
  NodeName next_name(const GroupId& group);
  // Where in `hosts` a node is, if it is a host.
  [[nodiscard]] std::optional<std::size_t> host_index(const NodeName& node) const;

  // Calls `change`, which edits this node in `cluster`, and renews the node's host.
  template <class Change>
  void edit(const NodeName& node, const Change& change) {
    const std::optional<std::size_t> index = host_index(node);
    change();
    if (index) hosts[*index].state = cluster.find(node);
  }

  // Gives a pod room on a node that it is not on, without checking that it fits.
  void promise(const NodeName& node, const Shared<Pod>& pod);
  // The same on a host that `fit` has accepted. The pod's volumes are reserved too.
  void promise(Host& host, const Shared<Pod>& pod, Fit& fit);
  // Takes back the latest promise of room on the node.
  void withdraw_promise(const NodeName& node);
  [[nodiscard]] bool has_promised(const NodeName& node, const Pod& pod) const;

  Cluster cluster;
  // Real nodes in name order, then the others. A deque, so that adding a host moves no other.
  std::deque<Host> hosts;
  // The pods that are promised room on each node, in the order of the promises.
  std::map<NodeName, std::vector<Shared<Pod>>> promised_pods;

 private:
  // Sorted.
  std::vector<NodeName> had_expendable_pods_;
  int names_ = 0;
};

}  // namespace nodetide
