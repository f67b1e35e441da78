#pragma once

#include "test/simulation/storm/rng.hpp"
#include "tools/nodetide/simulate/simulation.hpp"

namespace nodetide::storm {

// Injects demand changes, manual edits, failing groups and process faults. Each seed has only some of the kinds.
class FaultInjector {
 public:
  FaultInjector(Rng rng, simulated::World& world, simulated::Simulation& simulation);
  FaultInjector(const FaultInjector&) = delete;
  FaultInjector& operator=(const FaultInjector&) = delete;

  // Injects faults at random times, and just when nodetide is in the middle of an operation.
  void start();
  // Failing groups stay failing.
  void stop();
  void add_workload();
  // Repairs everything that nodetide cannot be expected to repair itself.
  void heal();

  // Is told of the controllers of each new workload.
  std::function<void(const std::vector<ObjectName>&)> on_workload = [](const auto&) {};

 private:
  using Deed = void (FaultInjector::*)();

  void strike_again();
  void strike();
  void react_to(const Command& command);
  void say(const std::string& text) const { world_.history.remark(text); }
  GroupId some_group();
  // Empty if no group has one.
  NodeName some_node();

  void change_demand();
  void resize_group();
  void change_bounds();
  void toggle_cordon();
  void bind_pod();
  void toggle_readiness();
  void mark_machine();
  void replace_machine();
  void lose_node();
  void slow_deletions();
  void toggle_opt_out();
  void lift_taint();
  void leave_upstream_marks();
  void roll_group();
  void sicken_group();
  void kill();
  void stop_cleanly();
  void pause();
  void crash_actor();
  void break_watch();

  Rng rng_;
  simulated::World& world_;
  simulated::Simulation& simulation_;
  std::vector<Deed> deeds_;
  std::vector<ObjectName> workloads_;
  // The node and group that nodetide is working on, while a fault targets them.
  NodeName aimed_node_;
  GroupId aimed_group_;
  int bound_pods_ = 0;
  int broken_watches_ = 0;
  bool active_ = false;
  bool steps_clock_ = false;
  int reactivity_ = 0;
};

}  // namespace nodetide::storm
