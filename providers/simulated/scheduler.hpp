#pragma once

#include <map>
#include <set>

#include "messages/model/random.hpp"
#include "planning/fit/fit.hpp"
#include "providers/simulated/objects.hpp"
#include "providers/simulated/virtual_clock.hpp"

namespace nodetide::simulated {

// Binds pods in order of priority, to the emptiest node that has no PreferNoSchedule taint if there is one. A pod that
// fits nowhere preempts pods of lower priority, or is marked unschedulable. Claims that wait for a pod are bound with
// it.
class Scheduler {
 public:
  Scheduler(VirtualClock& virtual_clock, Objects& objects, Seed seed);

  // The nodes, with the pods that are bound to them.
  [[nodiscard]] const Cluster& cluster() const { return cluster_; }
  // Pods that name this scheduler stay in this state, as under a queue's quota. No state lets them go again.
  void withhold(const std::string& scheduler, std::optional<Scheduling> state);
  // From now on it scores nodes as kube-scheduler's default profile does: it keeps the pods of a controller apart, and
  // then prefers the most of the scarcer resource.
  void score_like_kube_scheduler() { like_kube_scheduler_ = true; }

 private:
  struct Preemption {
    NodeName node;
    std::vector<Shared<Pod>> victims;
  };

  void observe(const Change& change);
  void observe_pod(const Change& change);
  void pass();
  [[nodiscard]] std::vector<Shared<Pod>> take_queue();
  std::optional<NodeName> choose(const Cluster& plan, const Fit& fit, const Pod& pod);
  std::optional<NodeName> make_room(const Cluster& plan, const Pod& pod);
  static std::optional<Preemption> victims_on(const Cluster& plan, const NodeState& node, const Pod& pod);

  VirtualClock& virtual_clock_;
  Objects& objects_;
  Random random_;
  Cluster cluster_;
  std::map<ObjectName, Shared<Pod>> waiting_;
  std::map<std::string, Scheduling> withheld_;
  // How many bound pods have each priority, so that most pods skip the search for victims.
  std::map<std::int32_t, int> priorities_;
  // Where the next search for a node starts.
  NodeName cursor_;
  bool like_kube_scheduler_ = false;
  CoalescedTask chore_;
};

}  // namespace nodetide::simulated
