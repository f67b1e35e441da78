#pragma once

#include <string>
#include <vector>

#include "test/simulation/checker/checker.hpp"
#include "test/support/builders.hpp"
#include "tools/nodetide/simulate/simulation.hpp"

// The real actors and executor against a simulated cluster and cloud. The invariants are checked at every step, and
// a test that fails prints the timeline.
//
//   Scenario s;
//   s.settings().growth.expanders = {Expander::Priority};
//   s.add_group("spot", {.priority = 2, .boot = Boot::Fails});
//   s.add_group("on-demand", {.priority = 1});
//   s.deploy("web", 1, {.cpu = 3});
//   s.run_for(3min);
//   EXPECT_EQ(s.group_hosting("web"), "on-demand");
//   EXPECT_EQ(s.last_cause(Act::BackOff, "spot"), Cause::MachineFailed);
namespace nodetide::test {

using simulated::Boot;
using simulated::Calls;
using simulated::Fate;
using simulated::GroupSpec;

inline constexpr std::string_view gpu_resource = "nvidia.com/gpu";

// Its nodes are named NAME-1, NAME-2 and so on, and are labelled group=NAME.
struct GroupPlan {
  double cpu = 4;
  double memory_gib = 16;
  int gpus = 0;
  int min = 0;
  int max = 10;
  int size = 0;
  // For the priority expander.
  int priority = 0;
  Duration boot_time = 60s;
  Boot boot = Boot::Joins;
  Calls calls = Calls::Work;
  std::string zone;
  // "key=value:NoSchedule"
  std::string taint;
  // It deletes machines directly, as a cloud's own groups do.
  bool direct = false;
};

// Its pods are named NAME-1, NAME-2 and so on, and are labelled app=NAME.
struct PodPlan {
  double cpu = 1;
  double memory_gib = 1;
  int gpus = 0;
  // The only group that they may run on.
  std::string group;
  std::int32_t priority = 0;
};

class Scenario : private simulated::Faults {
 public:
  explicit Scenario(Seed seed = Seed(1));
  ~Scenario() override;

  // A process reads these when it starts. The first one starts with the first `run_for`.
  Settings& settings() { return simulation_.options().settings; }
  Limits& limits() { return simulation_.options().limits; }

  void add_group(const std::string& name, const GroupPlan& plan = {});
  void change_group(const std::string& name, const std::function<void(GroupSpec&)>& edit);
  // As a person would.
  void resize(const std::string& group, int size) { world_.cloud.set_target(GroupId(group), size); }
  void cordon(const std::string& node) { world_.set_cordon(NodeName(node), true); }

  void deploy(const std::string& name, int replicas, const PodPlan& plan = {});
  // The shape's owner gives the kind of controller; see also `world().workloads`.
  void deploy(const std::string& name, int replicas, const ShapeBuilder& shape);
  // One pod that starts on this node. Its replacements go wherever the scheduler puts them.
  void deploy_on(const std::string& node, const std::string& name, const ShapeBuilder& shape);
  void scale(const std::string& name, int replicas) { world_.workloads.scale({"default", name}, replicas); }
  void add_budget(const std::string& name, int max_unavailable);

  // Sets the outcome of the next call of this kind, such as simulated::TargetWrite.
  template <class Kind>
  void next_call(Fate fate) {
    fates_.emplace_back(simulated::Call(Kind{}).index(), fate);
  }
  // Kills the process; another starts after `downtime`.
  void restart(Duration downtime = 2s);

  void run_for(Duration duration);
  // Runs in steps of a tenth of a second. False if `done` did not come true in time.
  bool run_until(const std::function<bool()>& done, Duration patience = 1h);

  [[nodiscard]] Duration elapsed() const { return world_.now() - simulated::dawn; }
  // The group's target.
  [[nodiscard]] int size(const std::string& group) const { return world_.cloud.read(GroupId(group)).group.target; }
  [[nodiscard]] std::vector<std::string> nodes(const std::string& group) const;
  // Null once it is gone.
  [[nodiscard]] Shared<Node> node(const std::string& name) const { return world_.objects.node(NodeName(name)); }
  [[nodiscard]] int pending() const;
  // The group of the first bound pod of this workload, or nothing.
  [[nodiscard]] std::string group_hosting(const std::string& workload) const;
  // `subject` is a group or a node; an empty one stands for any.
  [[nodiscard]] std::vector<Decision> decisions(Act act, const std::string& subject = "") const;
  [[nodiscard]] Cause last_cause(Act act, const std::string& subject = "") const;

  simulated::World& world() { return world_; }
  // Pauses, clean stops, broken watches and crashing actors.
  simulated::Simulation& process() { return simulation_; }

 private:
  Fate fate_of(const simulated::Call& call) override;

  Seed seed_;
  simulated::World world_;
  simulated::Simulation simulation_;
  checking::Checker checker_{world_, settings(), limits()};
  std::vector<std::pair<std::size_t, Fate>> fates_;
  std::vector<PriorityTier> tiers_;
  std::vector<Decision> decisions_;
  std::string timeline_;
};

}  // namespace nodetide::test
