#include "providers/simulated/world.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "providers/simulated/tally.hpp"
#include "test/support/builders.hpp"
#include "tools/nodetide/simulate/edge.hpp"

namespace nodetide::simulated {
namespace {

using test::a_shape;

class SimulatedWorld : public testing::Test {
 protected:
  void add_group(const std::string& name, int size) {
    world.cloud.add({.id = GroupId(name), .node = {.capacity = test::a_node("").value().capacity}}, size);
  }
  void deploy(const std::string& name, int replicas, const test::ShapeBuilder& shape, PodTimes times = {}) {
    world.workloads.apply({.id = {"default", name}, .shape = *shape.build(), .replicas = replicas, .times = times});
  }
  void wait(Duration duration) { world.virtual_clock.run_until(world.now() + duration); }
  [[nodiscard]] Shared<Pod> pod(const std::string& name) const { return world.objects.pod({"default", name}); }
  [[nodiscard]] Shared<Node> node(const std::string& name) const { return world.objects.node(NodeName(name)); }
  [[nodiscard]] std::size_t pods() const { return world.objects.all(Source::Pods).size(); }
  [[nodiscard]] Group group() const { return world.cloud.read(a).group; }
  [[nodiscard]] std::optional<CallFailure> refusal_of(const std::string& name) const {
    try {
      world.budgets.require_evictable({{{"default", name}, pod(name) ? pod(name)->uid : Uid{}}});
      return std::nullopt;
    } catch (const CallError& error) {
      return error.failure();
    }
  }

  const GroupId a{"a"};
  World world{Seed(1)};
};

test::ShapeBuilder owned_by(OwnerKind kind, const std::string& name) {
  return a_shape(name).with([&](PodShape& shape) { shape.owner.kind = kind; });
}

TEST_F(SimulatedWorld, APodWaitsUntilANewNodeHasShedItsStartupTaint) {
  add_group("a", 0);
  world.cloud.change(a, [](GroupSpec& spec) { spec.startup = {30s, {{.key = "starting"}}, {"memory"}}; });
  const Tally tally(world);
  deploy("web", 1, a_shape("web").cpu(1));
  world.cloud.set_target(a, 1);
  wait(80s);
  EXPECT_TRUE(node("a-1")->ready);
  EXPECT_EQ(node("a-1")->allocatable.memory_bytes, 0);
  EXPECT_EQ(pod("web-1")->scheduling, Scheduling::Unschedulable);
  wait(1h - 80s + 55200ms);
  EXPECT_TRUE(pod("web-1")->ready);
  EXPECT_GT(node("a-1")->allocatable.memory_bytes, 0);
  EXPECT_EQ(tally.totals().longest_wait, 90200ms);
  EXPECT_DOUBLE_EQ(tally.totals().groups.at(a).node_hours, 1);
}

TEST_F(SimulatedWorld, AClaimThatWaitsForItsPodThenTiesItToThatZone) {
  const auto add_zone = [&](const std::string& zone) {
    world.cloud.add(
        {.id = GroupId(zone),
         .node = {.capacity = test::a_node("").value().capacity, .labels = {{std::string(zone_label), zone}}}},
        1);
  };
  world.objects.put(Source::StorageClasses, {"", "disk"}, share(StorageClass{{"", "disk"}, "disk.example.com", true}));
  world.objects.put(Source::Claims, {"default", "data"},
                    share(Claim{.id = {"default", "data"}, .storage_class = "disk"}));
  add_zone("near");
  deploy("db", 1, a_shape("db").claim("data"));
  wait(5s);
  EXPECT_TRUE(world.objects.find<Claim>(Source::Claims, {"default", "data"})->bound);
  add_zone("far");
  world.cloud.set_target(GroupId("near"), 0);
  wait(1min);
  EXPECT_EQ(pod("db-2")->scheduling, Scheduling::Unschedulable);
  world.cloud.set_target(GroupId("near"), 1);
  wait(2min);
  EXPECT_EQ(pod("db-2")->node, NodeName("near-2"));
}

TEST_F(SimulatedWorld, MarkedMachinesGoFirstThenThoseWithoutANode) {
  add_group("a", 2);
  world.cloud.set_target(a, 3);
  wait(1s);
  world.cloud.set_mark(a, MachineId("a-2"), Mark::Ours);
  world.cloud.set_target(a, 2);
  wait(15s);
  EXPECT_FALSE(node("a-2"));
  EXPECT_NE(group().find(MachineId("a-3")), nullptr);
  world.cloud.set_target(a, 1);
  wait(2min);
  EXPECT_EQ(group().machines.size(), 1);
  EXPECT_TRUE(node("a-1"));
}

TEST_F(SimulatedWorld, ARollReplacesEveryMachineAndAPinUndoesAResize) {
  add_group("a", 2);
  world.cloud.roll(a);
  wait(1s);
  EXPECT_EQ(group().alive(), 3);
  EXPECT_NE(group().rolling.why(), "");
  wait(5min);
  EXPECT_EQ(group().rolling.why(), "");
  EXPECT_EQ(group().machines.size(), 2);
  EXPECT_TRUE(node("a-3") && node("a-4"));

  world.cloud.change(a, [](GroupSpec& spec) { spec.pinned = 2; });
  world.cloud.set_target(a, 5);
  wait(1s);
  EXPECT_EQ(group().target, 2);
}

TEST_F(SimulatedWorld, TheSchedulerAvoidsSoftTaintsAndPreemptsWithANomination) {
  add_group("a", 2);
  world.objects.edit_node(NodeName("a-1"), [&](Node& idle) { idle.marks.candidate_taint = world.now(); });
  deploy("low", 2, a_shape("low").cpu(2), {.stop = 20s});
  wait(5s);
  EXPECT_EQ(world.pods_on(NodeName("a-2")).size(), 2);

  world.set_cordon(NodeName("a-1"), true);
  deploy("high", 1, a_shape("high").cpu(2).priority(10));
  wait(5s);
  EXPECT_EQ(pod("high-1")->nominated.value, "a-2");
  EXPECT_NE(pod("low-1")->deleted.has_value(), pod("low-2")->deleted.has_value());
  wait(20s);
  EXPECT_EQ(pod("high-1")->node.value, "a-2");
  EXPECT_EQ(pod("low-3")->scheduling, Scheduling::Unschedulable);
}

TEST_F(SimulatedWorld, EachControllerKeepsItsPodsInItsOwnWay) {
  add_group("a", 2);
  deploy("bare", 1, owned_by(OwnerKind::None, "bare"));
  deploy("set", 1, owned_by(OwnerKind::StatefulSet, "set"));
  deploy("agent", 0, owned_by(OwnerKind::DaemonSet, "agent"));
  world.workloads.apply({.id = {"default", "job"},
                         .shape = *owned_by(OwnerKind::Job, "job").build(),
                         .replicas = 2,
                         .completions = 3,
                         .times = {.run = 1min}});
  wait(10s);
  EXPECT_EQ(pods(), 6);
  const Uid first = pod("set-0")->uid;
  for (const char* name : {"bare", "set-0"}) world.objects.delete_pod({"default", name}, world.now() + 30s);
  wait(1min);
  EXPECT_FALSE(pod("bare"));
  EXPECT_NE(pod("set-0")->uid, first);
  EXPECT_TRUE(pod("job-3"));
  world.cloud.set_target(a, 1);
  wait(3min);
  EXPECT_EQ(pods(), 2);
}

TEST_F(SimulatedWorld, ABudgetAllowsTheNextEvictionOnceTheReplacementIsReady) {
  add_group("a", 1);
  deploy("web", 3, a_shape("web"));
  world.budgets.apply(
      {.id = {"default", "web"}, .selector = test::app_is("web"), .counts_unavailable = true, .amount = 1});
  wait(5s);
  EXPECT_EQ(refusal_of("web-1"), std::nullopt);
  world.objects.delete_pod({"default", "web-1"}, world.now() + 30s);
  EXPECT_EQ(refusal_of("web-2"), CallFailure::Throttled);
  wait(5s);
  EXPECT_EQ(refusal_of("web-1"), CallFailure::NotFound);
  EXPECT_EQ(refusal_of("web-2"), std::nullopt);
}

class SimulatedEdge : public SimulatedWorld, public EventSink {
 protected:
  SimulatedEdge() {
    world.objects.listen([this](const Change& change) { edge.observe(change); });
    add_group("a", 1);
    add_group("b", 0);
  }
  void publish(Event event) override { events.push_back(std::move(event)); }
  void grow(const std::string& name, int from) {
    edge.accept(
        {{.serial = ++serial}, Epoch(1), world.now() + command_lifetime, Resize{GroupId(name), from, from + 1}});
  }
  template <class Kind>
  [[nodiscard]] std::vector<Kind> published() const {
    std::vector<Kind> found;
    for (const Event& event : events) {
      if (const auto* one = std::get_if<Kind>(&event)) found.push_back(*one);
    }
    return found;
  }

  std::vector<Event> events;
  std::uint64_t serial = 0;
  Faults faults;
  Edge edge{world, {}, faults, *this};
};

TEST_F(SimulatedEdge, AHangingGroupHoldsOnlyItsOwnLane) {
  world.cloud.change(a, [](GroupSpec& spec) { spec.calls = Calls::Hang; });
  grow("a", 1);
  grow("b", 0);
  wait(1s);
  ASSERT_EQ(published<CommandResult>().size(), 1);
  EXPECT_EQ(published<CommandResult>().front().outcome, Outcome::Done);
  EXPECT_EQ(world.cloud.read(GroupId("b")).group.target, 1);
  wait(call_timeout);
  EXPECT_EQ(published<CommandResult>().back().outcome, Outcome::Failed);
  EXPECT_EQ(group().target, 1);
}

TEST_F(SimulatedEdge, ABrokenWatchTurnsStaleAndThenCatchesUp) {
  wait(1s);
  EXPECT_EQ(published<SourceChanged>().size(), source_count);
  edge.watches().interrupt(Source::Nodes, 5s, 1min);
  world.cloud.set_target(a, 0);
  wait(1min);
  EXPECT_EQ(published<SourceChanged>().back().state, SourceState::Stale);
  EXPECT_TRUE(published<Gone>().empty());
  wait(10s);
  EXPECT_EQ(published<SourceChanged>().back().state, SourceState::Live);
  EXPECT_EQ(published<Gone>(), (std::vector<Gone>{{Source::Nodes, {"", "a-1"}}}));
  EXPECT_EQ(published<Heartbeat>().size(), 36);
}

class ThrottledWatch : public SimulatedEdge {
 protected:
  // Changes a node twice during the outage, and returns how often the node is published afterwards.
  std::ptrdiff_t updates_after(Duration outage) {
    wait(1min);
    // This gives the watch a recent version.
    world.set_cordon(NodeName("a-1"), true);
    wait(1s);
    events.clear();
    edge.watches().interrupt(Source::Nodes, 0s, outage, OutageKind::Throttled);
    world.set_cordon(NodeName("a-1"), false);
    wait(outage - 1s);
    world.set_cordon(NodeName("a-1"), true);
    EXPECT_EQ(published<SourceChanged>().back().state, SourceState::Stale);
    wait(10s);
    EXPECT_EQ(published<SourceChanged>().back().state, SourceState::Live);
    return std::ranges::count(published<Observed>(), Source::Nodes, &Observed::source);
  }
};

TEST_F(ThrottledWatch, ResumesWithEveryChangeThatItMissed) { EXPECT_EQ(updates_after(10s), 2); }

TEST_F(ThrottledWatch, ListsAgainOnceItsVersionIsTooOld) { EXPECT_EQ(updates_after(2 * ChangeLog::retention), 1); }

TEST_F(SimulatedEdge, AWatchThatIsRenewedForAnHourLosesNothingAndStaysLive) {
  wait(1min);
  events.clear();
  for (int second = 0; second < 3600; ++second) {
    world.set_cordon(NodeName("a-1"), second % 2 == 0);
    wait(1s);
  }
  EXPECT_EQ(std::ranges::count(published<Observed>(), Source::Nodes, &Observed::source), 3600);
  EXPECT_TRUE(published<SourceChanged>().empty());
}

}  // namespace
}  // namespace nodetide::simulated
