#include <gtest/gtest.h>

#include <algorithm>

#include "providers/simulated/volumes.hpp"
#include "test/support/scenario/scenario.hpp"

// Each test first lets the real run pass the scenario's own checker. A second checker is given a forged history, or
// settings that the process does not follow, and must report a violation.
namespace nodetide::test {
namespace {

using simulated::Happening;

template <class Kind>
Kind* call_in(Happening& happening) {
  auto* called = std::get_if<simulated::Called>(&happening);
  return called != nullptr ? std::get_if<Kind>(&called->call) : nullptr;
}

// Edits the history entry if it is a command of this kind, and returns whether it was.
template <class Kind, class Edit>
bool forge_command(Happening& happening, const Edit& edit) {
  auto* issued = std::get_if<simulated::Issued>(&happening);
  if (issued == nullptr || !std::holds_alternative<Kind>(issued->command->action)) return false;
  Command forged = *issued->command;
  edit(std::get<Kind>(forged.action));
  issued->command = share(std::move(forged));
  return true;
}

template <class Edit>
void forge_events(Happening& happening, const Edit& edit) {
  auto* taken = std::get_if<simulated::Taken>(&happening);
  if (taken != nullptr) std::ranges::for_each(taken->events, edit);
}

template <class Kind, class Edit>
void forge_objects(Happening& happening, const Edit& edit) {
  forge_events(happening, [&](Event& event) {
    auto* observed = std::get_if<Observed>(&event);
    auto* object = observed != nullptr ? std::get_if<Shared<Kind>>(&observed->object) : nullptr;
    if (object == nullptr) return;
    Kind forged = **object;
    edit(forged);
    *object = share(std::move(forged));
  });
}

template <class Edit>
void forge_shapes(Happening& happening, const Edit& edit) {
  forge_objects<Pod>(happening, [&](Pod& pod) {
    PodShape forged = *pod.shape;
    edit(forged);
    pod.shape = seal(std::move(forged));
  });
}

class CheckerCatches : public testing::Test {
 protected:
  CheckerCatches() {
    s.settings().scale_down.unneeded_time = 10s;
    s.settings().scale_down.delay_after_add = 0s;
    s.world().history.listen([this](Happening happening) {
      forge(happening);
      checker.witness(happening);
    });
  }

  void grow() {
    s.add_group("a");
    s.deploy("web", 2, {.cpu = 3});
    s.run_for(10s);
    ASSERT_EQ(s.size("a"), 2);
  }
  void drain() {
    s.add_group("a", {.size = 2});
    s.deploy_on("a-1", "small", a_shape("small").cpu(1));
    s.deploy_on("a-2", "large", a_shape("large").cpu(2.5));
    s.run_for(40s);
    ASSERT_EQ(s.nodes("a"), std::vector<std::string>{"a-2"});
  }

  void add_gpu_group(int size) {
    s.world().cloud.add({.id = GroupId("gpu"),
                         .node = {.capacity = a_node("gpu").resource(gpu_resource, 2).value().capacity,
                                  .labels = {{believed.nodes.gpu_label, "t4"}}},
                         .startup = {.time = 1min, .missing_resources = {std::string(gpu_resource)}}},
                        size);
  }
  void add_volume(const std::string& claim, const std::string& zone) {
    simulated::provision(s.world().objects, {.id = {"default", claim}}, &zone);
  }
  void set_rule(const std::string& group, const std::function<void(Group&)>& amend) {
    s.change_group(group, [&](GroupSpec& spec) { spec.amend = amend; });
  }
  // A node of `cheap` takes the place of the one of `dear`.
  void consolidate() {
    s.settings().scale_down.consolidate = true;
    s.add_group("dear", {.size = 1});
    s.add_group("cheap");
    set_rule("dear", [](Group& group) { group.prices.own = Price(200'000); });
    set_rule("cheap", [](Group& group) { group.prices.own = Price(100'000); });
    s.deploy("web", 1, {.cpu = 3});
    s.run_for(3min);
    ASSERT_EQ(s.group_hosting("web"), "cheap");
  }
  // The node of a Deployment's only replica is drained.
  void drain_lone_replica() {
    s.add_group("a", {.size = 2});
    s.world().workloads.apply({.id = {"default", "lone"},
                               .shape = *a_shape("lone").cpu(1).build(),
                               .node = NodeName("a-1"),
                               .binds_once = true,
                               .deployment = Deployment{}});
    s.deploy_on("a-2", "large", a_shape("large").cpu(2.5));
    s.run_for(2min);
    ASSERT_EQ(s.nodes("a"), std::vector<std::string>{"a-2"});
  }
  // These three feed the second checker actions that the process never took.
  void fake_scale_up(const std::string& group, int more) {
    const int size = s.size(group);
    checker.witness(simulated::Issued{share(Command{.action = Resize{GroupId(group), size, size + more}})});
  }
  Eviction feign_order(const std::string& name) {
    const Shared<Pod> pod = s.world().objects.pod({"default", name});
    const Eviction eviction{{pod->id(), pod->uid}};
    checker.witness(simulated::Issued{share(
        Command{.id = {.issued = s.world().now()}, .action = EvictPods{.node = pod->node, .evictions = {eviction}}})});
    return eviction;
  }
  void feign_eviction(const std::string& name) {
    const Eviction eviction = feign_order(name);
    checker.witness(simulated::Landed{.call = simulated::EvictionWrite{eviction}});
    s.world().objects.delete_pod(eviction.pod.id, s.world().now());
  }
  // Two ready replicas on a node that takes no more pods.
  void serve(const std::string& first, const std::string& second) {
    s.add_group("a", {.min = 1, .max = 1, .size = 1});
    if (first == second) {
      s.deploy(first, 2);
    } else {
      for (const std::string& name : {first, second})
        s.deploy(name, 1, a_shape(name).label("pod-template-hash", name.substr(name.find('-') + 1)));
    }
    s.run_for(10s);
    s.cordon("a-1");
    s.run_for(10s);
  }

  [[nodiscard]] testing::AssertionResult caught(int invariant, std::string_view words) const {
    std::vector<checking::Violation> found = checker.violations();
    if (const auto unfinished = checker.unfinished(1min)) found.push_back(*unfinished);
    testing::AssertionResult failure = testing::AssertionFailure();
    for (const checking::Violation& violation : found) {
      if (violation.invariant == invariant && violation.text.find(words) != std::string::npos)
        return testing::AssertionSuccess();
      failure << violation.invariant << ": " << violation.text << "\n";
    }
    return failure;
  }

  Scenario s;
  Settings believed;
  Limits believed_limits;
  checking::Checker checker{s.world(), believed, believed_limits};
  std::function<void(Happening&)> forge = [](Happening&) {};
};

TEST_F(CheckerCatches, NothingInAnUnalteredRun) {
  drain();
  s.run_for(2min);
  EXPECT_TRUE(checker.violations().empty());
  EXPECT_FALSE(checker.unfinished(1min));
}

TEST_F(CheckerCatches, NothingInAnUnalteredConsolidation) {
  consolidate();
  s.run_for(2min);
  EXPECT_TRUE(checker.violations().empty());
  EXPECT_FALSE(checker.unfinished(1min));
}

TEST_F(CheckerCatches, Invariant1WithAPodInTheFinalCheck) {
  forge = [](Happening& happening) {
    auto* read = call_in<simulated::PodsRead>(happening);
    if (read != nullptr && read->pods.empty()) read->pods.push_back(*a_pod("late", a_shape("late")).on("a-1").build());
  };
  drain();
  EXPECT_TRUE(caught(1, "pod default/late is on its node"));
}

TEST_F(CheckerCatches, Invariant1WithAnotherMachineDeleted) {
  forge = [](Happening& happening) {
    if (auto* scrapped = std::get_if<simulated::SurplusDeleted>(&happening)) scrapped->machine.id = MachineId("a-2");
  };
  drain();
  EXPECT_TRUE(caught(1, "machine a-2 was deleted, but not chosen"));
}

TEST_F(CheckerCatches, Invariant1WithAMachineRemovedSoonAfterItLostItsNode) {
  s.settings().nodes.provision_time = 1min;
  s.add_group("a", {.min = 1, .size = 2});
  s.run_for(1s);
  s.world().cloud.lose_node(NodeName("a-2"));
  s.run_for(2min);
  ASSERT_EQ(s.size("a"), 1);
  EXPECT_TRUE(caught(1, "its node may yet come back"));
}

TEST_F(CheckerCatches, Invariant2WithNoRoomForAnEvictedPod) {
  forge = [](Happening& happening) {
    forge_objects<Node>(happening, [](Node& node) { node.allocatable.millicores = 3000; });
  };
  drain();
  EXPECT_TRUE(caught(2, "no place to go"));
}

TEST_F(CheckerCatches, Invariant2WithASpreadBrokenWhileAnotherPodIsPending) {
  forge = [](Happening& happening) {
    forge_shapes(happening, [](PodShape& shape) {
      if (shape.owner.name == "huge") return;
      shape.labels["app"] = "web";
      shape.spread = {{app_is("web"), std::string(hostname_label)}};
    });
  };
  s.deploy("huge", 1, {.cpu = 64});
  drain();
  EXPECT_TRUE(caught(2, "no place to go"));
}

TEST_F(CheckerCatches, Invariant2WithNoNodeThatThePodsAffinityAllows) {
  forge = [](Happening& happening) {
    forge_shapes(happening, [](PodShape& shape) {
      const Requirement not_there{std::string(hostname_label), Operator::NotIn, {"a-2"}};
      shape.node_affinity = NodeSelector{{NodeSelectorTerm{.labels = {not_there}}}};
    });
  };
  drain();
  EXPECT_TRUE(caught(2, "no place to go"));
}

TEST_F(CheckerCatches, Invariant2WithPodAffinityUnsatisfied) {
  forge = [](Happening& happening) {
    forge_shapes(happening, [](PodShape& shape) { shape.affinity = a_shape("any").near("cache").build()->affinity; });
  };
  drain();
  EXPECT_TRUE(caught(2, "no place to go"));
}

TEST_F(CheckerCatches, Invariant2WithAVolumeLeftInAnotherZone) {
  add_volume("data", "z1");
  forge = [](Happening& happening) { forge_shapes(happening, [](PodShape& shape) { shape.claims = {{"data"}}; }); };
  drain();
  EXPECT_TRUE(caught(2, "no place to go"));
}

TEST_F(CheckerCatches, Invariant2WithTheSameRoomReservedTwice) {
  s.settings().scale_down.drains.limit = 2;
  s.add_group("a", {.size = 2});
  s.add_group("b", {.cpu = 8, .min = 1, .size = 1});
  for (const char* name : {"a-1", "a-2"}) s.deploy_on(name, name, a_shape(name).cpu(1));
  forge = [](Happening& happening) {
    forge_objects<Node>(happening, [](Node& node) { node.allocatable.millicores = 1000; });
  };
  s.run_for(40s);
  ASSERT_EQ(s.size("a"), 0);
  EXPECT_TRUE(caught(2, "places that another drain needs"));
}

TEST_F(CheckerCatches, Invariant3PastAGroupsMaximum) {
  forge = [](Happening& happening) {
    auto* read = call_in<simulated::GroupRead>(happening);
    if (read != nullptr && read->reading) read->reading->group.max_size = 1;
  };
  grow();
  EXPECT_TRUE(caught(3, "outside its bounds"));
}

TEST_F(CheckerCatches, Invariant3PastALimitByMachinesOnTheirWay) {
  believed_limits.max_nodes = 3;
  grow();
  EXPECT_TRUE(checker.violations().empty());
  s.scale("web", 3);
  s.run_for(5s);
  EXPECT_TRUE(caught(3, "makes 4 nodes"));
}

TEST_F(CheckerCatches, Invariant3PastTheLimitOfMemory) {
  believed_limits.memory_bytes.max = 35 * gibibyte;
  grow();
  EXPECT_TRUE(caught(3, "makes 36 GiB of memory"));
}

TEST_F(CheckerCatches, Invariant3PastTheLimitOfGpusByOnesThatHaveYetToAppear) {
  believed_limits.gpus["t4"].max = 3;
  add_gpu_group(0);
  s.deploy("train", 1, {.gpus = 2});
  s.run_for(90s);
  EXPECT_TRUE(checker.violations().empty());
  s.scale("train", 2);
  s.run_for(5s);
  EXPECT_TRUE(caught(3, "makes 4 t4 GPUs"));
}

TEST_F(CheckerCatches, Invariant3BelowTheMinimumOfMemory) {
  believed_limits.memory_bytes.min = 21 * gibibyte;
  drain();
  EXPECT_TRUE(caught(3, "leaves 20 GiB of memory"));
}

TEST_F(CheckerCatches, Invariant3BelowTheMinimumOfGpus) {
  believed_limits.gpus["t4"] = {1, 8};
  add_gpu_group(1);
  s.run_for(40s);
  EXPECT_TRUE(caught(3, "leaves 0 t4 GPUs"));
}

TEST_F(CheckerCatches, Invariant3PastANodeBudgetOnlyInItsWindow) {
  forge = [](Happening& happening) {
    forge_objects<Group>(happening, [](Group& group) {
      group.budgets = {{.nodes = 1, .schedule = Schedule{Cron::parse("5 * * * *"), 5min}}};
    });
  };
  s.add_group("a", {.size = 2});
  s.run_for(5min);
  ASSERT_EQ(s.size("a"), 0);
  EXPECT_FALSE(caught(3, ""));
  s.resize("a", 2);
  s.run_for(3min);
  EXPECT_TRUE(caught(3, "2 nodes of a are leaving, past its budget of 1"));
}

TEST_F(CheckerCatches, Invariant3WithARetiredGroupGrown) {
  forge = [](Happening& happening) { forge_objects<Group>(happening, [](Group& group) { group.retired = true; }); };
  grow();
  EXPECT_TRUE(caught(3, "a was grown although it is retired"));
}

TEST_F(CheckerCatches, Invariant4OnlyWithAPodWhoseVolumeAGroupCanReach) {
  s.settings().scale_up.allowed_schedulers = {"another"};
  s.add_group("near", {.zone = "z1"});
  add_volume("data", "z2");
  s.deploy("db", 1, a_shape("db").claim("data"));
  s.run_for(2min);
  EXPECT_FALSE(checker.check_progress());
  s.add_group("far", {.zone = "z2"});
  s.run_for(2min);
  EXPECT_TRUE(caught(4, "pod default/db-1 is left pending"));
}

TEST_F(CheckerCatches, Invariant4WithAPodThatIsIgnored) {
  s.settings().scale_up.allowed_schedulers = {"another"};
  believed.health.max_backoff = believed.nodes.provision_time = believed.nodes.startup_time = 1min;
  s.add_group("a");
  s.deploy("web", 1);
  for (int minute = 0; minute < 5; ++minute) {
    s.run_for(1min);
    EXPECT_TRUE(checker.check_progress());
  }
  EXPECT_TRUE(caught(4, "pod default/web-1 has waited 4m"));
}

TEST_F(CheckerCatches, Invariant5WithANodeTooMany) {
  forge = [](Happening& happening) { forge_command<Resize>(happening, [](Resize& resize) { ++resize.to; }); };
  grow();
  EXPECT_TRUE(caught(5, "need at most 2 more"));
}

TEST_F(CheckerCatches, Invariant5WithAScaleUpForPodsThatArrivingNodesHold) {
  grow();
  fake_scale_up("a", 1);
  EXPECT_TRUE(caught(5, "need at most 0 more"));
}

TEST_F(CheckerCatches, Invariant5WithANodeForEachOfSeveralSmallPods) {
  s.add_group("a", {.max = 0});
  s.deploy("web", 3, {.cpu = 0.5});
  s.deploy("db", 1, {.cpu = 2});
  s.run_for(10s);
  fake_scale_up("a", 1);
  EXPECT_TRUE(checker.violations().empty());
  fake_scale_up("a", 2);
  EXPECT_TRUE(caught(5, "need at most 1 more"));
}

TEST_F(CheckerCatches, Invariant5WithAScaleUpForSpreadPodsThatArrivingNodesHold) {
  for (const std::string zone : {"z1", "z2"}) s.add_group(zone, {.zone = zone});
  for (const std::string zone : {"z1", "z2"}) s.resize(zone, 1);
  s.deploy("by-zone", 2, a_shape("by-zone").cpu(1).spread(zone_label));
  s.run_for(10s);
  fake_scale_up("z1", 1);
  EXPECT_TRUE(caught(5, "z1 was grown from 1 to 2, but the pending pods need at most 0 more"));
  s.scale("by-zone", 0);
  s.deploy("by-host", 2, a_shape("by-host").cpu(1).spread(hostname_label));
  s.run_for(10s);
  fake_scale_up("z2", 1);
  EXPECT_TRUE(caught(5, "z2 was grown from 1 to 2, but the pending pods need at most 0 more"));
}

TEST_F(CheckerCatches, Invariant5WithAScaleUpInAZoneThatNoPodCanUse) {
  s.add_group("a", {.zone = "z1"});
  add_volume("data", "z2");
  s.deploy("db", 1, a_shape("db").claim("data"));
  s.deploy("app", 1, a_shape("app").near("cache", zone_label));
  s.run_for(10s);
  fake_scale_up("a", 1);
  EXPECT_TRUE(caught(5, "need at most 0 more"));
}

TEST_F(CheckerCatches, Invariant5WithAFailedScaleUpRepeated) {
  s.settings().health.initial_backoff = 30s;
  s.add_group("a", {.boot = Boot::Fails});
  s.deploy("web", 1);
  s.run_for(2min);
  EXPECT_TRUE(caught(5, "after a machine of it failed"));
}

TEST_F(CheckerCatches, Invariant5WithAReplacementBoughtAgainAfterARestart) {
  s.settings().scale_down.max_node_age = 1h;
  s.add_group("a", {.size = 1});
  s.deploy_on("a-1", "web", a_shape("web").cpu(3));
  ASSERT_TRUE(s.run_until([&] { return s.size("a") == 2; }));
  s.restart();
  s.run_for(20s);
  EXPECT_TRUE(checker.violations().empty());
  fake_scale_up("a", 1);
  EXPECT_TRUE(caught(5, "need at most 0 more, and moves 0"));
}

TEST_F(CheckerCatches, Invariant6WithAnOldNodeKept) {
  believed.scale_down.max_node_age = 1h;
  s.add_group("a", {.min = 1, .size = 1});
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(2min);
  EXPECT_TRUE(caught(6, "node a-1 is too old"));
}

TEST_F(CheckerCatches, Invariant6WithARetiredGroupKeptOnlyOnceAnotherCouldTakeItsPods) {
  s.settings().scale_down.enabled = false;
  s.add_group("a", {.size = 1});
  set_rule("a", [](Group& group) { group.retired = true; });
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(2min);
  EXPECT_FALSE(caught(6, ""));
  s.add_group("b");
  s.run_for(2min);
  EXPECT_TRUE(caught(6, "node a-1 is of a retired group"));
}

TEST_F(CheckerCatches, Invariant6WithAClusterThatNeverConverges) {
  s.add_group("a", {.boot_time = 5s});
  for (int round = 1; round <= 4; ++round) {
    s.resize("a", round);
    s.run_for(40s);
  }
  EXPECT_TRUE(caught(6, "keeps changing"));
}

TEST_F(CheckerCatches, Invariant6WithAnIdleNodeKept) {
  s.settings().scale_down.enabled = false;
  s.add_group("a", {.size = 1});
  s.run_for(2min);
  EXPECT_TRUE(caught(6, "node a-1 is not needed"));
}

TEST_F(CheckerCatches, Invariant6WithANodeKeptThatItsBudgetLetsGo) {
  s.settings().scale_down.enabled = false;
  s.add_group("a", {.size = 2});
  s.deploy_on("a-1", "small", a_shape("small").cpu(1));
  s.deploy_on("a-2", "large", a_shape("large").cpu(2.5));
  s.add_budget("small", 0);
  s.run_for(2min);
  EXPECT_FALSE(caught(6, "node a-1 is not needed"));
  s.add_budget("small", 1);
  EXPECT_TRUE(caught(6, "node a-1 is not needed"));
}

TEST_F(CheckerCatches, Invariant6WithAMachineKeptThatHasLostItsNode) {
  s.add_group("a", {.size = 2});
  s.deploy_on("a-1", "db", a_shape("db").cpu(3));
  s.world().cloud.lose_node(NodeName("a-2"));
  s.run_for(2min);
  EXPECT_TRUE(caught(6, "machine a-2 has lost its node"));
}

TEST_F(CheckerCatches, Invariant6WithAGroupBlamedForAMachineThatItNeverDeleted) {
  forge = [](Happening& happening) {
    forge_command<Announce>(happening, [](Announce& announce) {
      if (announce.decision.act != Act::RemoveNode) return;
      announce.decision.act = Act::HoldRemovals;
      announce.decision.reason.cause = Cause::WrongMachineRemoved;
    });
  };
  drain();
  EXPECT_TRUE(caught(6, "said to have deleted the wrong machine"));
}

TEST_F(CheckerCatches, Invariant7WithATaintLeftBehind) {
  s.add_group("a", {.size = 1});
  ASSERT_TRUE(s.run_until([&] { return s.node("a-1")->marks.deletion_taint.has_value(); }));
  s.restart(24h);
  s.run_for(2min);
  EXPECT_TRUE(caught(7, "node a-1 is left with a removal's taint"));
}

TEST_F(CheckerCatches, Invariant7WithAPersonsCordonLifted) {
  s.add_group("a", {.size = 1});
  s.cordon("a-1");
  forge = [](Happening& happening) {
    auto* landed = std::get_if<simulated::Landed>(&happening);
    auto* write = landed != nullptr ? std::get_if<simulated::MarksWrite>(&landed->call) : nullptr;
    if (write != nullptr) write->marks.cordoned = false;
  };
  s.run_for(5s);
  EXPECT_TRUE(caught(7, "somebody else's cordon was lifted"));
}

TEST_F(CheckerCatches, Invariant8WithAnOldEpochAndAPassedDeadline) {
  forge = [](Happening& happening) {
    if (auto* started = std::get_if<simulated::Started>(&happening)) *started = {Epoch(2), 1min};
  };
  grow();
  EXPECT_TRUE(caught(8, "outside its epoch"));
  EXPECT_TRUE(caught(8, "after its command's deadline"));
}

TEST_F(CheckerCatches, Invariant8WithAnAcceptedWriteTakenForAnEffect) {
  forge = [](Happening& happening) {
    forge_command<Announce>(happening, [](Announce& announce) {
      if (announce.decision.act == Act::BackOff)
        announce.decision = {.act = Act::Grown, .group = GroupId("a"), .to = 1};
    });
  };
  s.add_group("a", {.calls = Calls::Ignored});
  s.deploy("web", 1);
  s.run_for(10s);
  EXPECT_TRUE(caught(8, "its target has not changed"));
}

TEST_F(CheckerCatches, Invariant9WithAStaleView) {
  forge = [](Happening& happening) {
    auto* taken = std::get_if<simulated::Taken>(&happening);
    const auto beat = [](const Event& event) { return std::holds_alternative<Heartbeat>(event); };
    if (taken != nullptr && std::ranges::any_of(taken->events, beat)) {
      taken->events.emplace_back(SourceChanged{.source = Source::Pods, .state = SourceState::Stale});
    }
  };
  drain();
  EXPECT_TRUE(caught(9, "was tainted although the view of Pods is not live"));
  EXPECT_TRUE(caught(9, "has not said so"));
}

TEST_F(CheckerCatches, Invariant9WithAPodThatCannotBeModelled) {
  forge = [](Happening& happening) {
    forge_objects<Pod>(happening, [](Pod& pod) {
      pod.shape = a_shape("small").with([](PodShape& shape) { shape.unsupported = Impediment("DRA"); });
    });
  };
  drain();
  EXPECT_TRUE(caught(9, "cannot be modelled"));
}

TEST_F(CheckerCatches, Invariant10WithNoReason) {
  forge = [](Happening& happening) {
    forge_command<Announce>(happening, [](Announce& announce) { announce.decision = {.act = Act::Warn}; });
  };
  grow();
  EXPECT_TRUE(caught(10, "has no reason"));
  EXPECT_TRUE(caught(10, "no decision of kind Grow"));
}

TEST_F(CheckerCatches, Invariant10WithAnUnexplainedRefusal) {
  forge = [](Happening& happening) {
    forge_command<Publish>(happening, [](Publish& publish) {
      publish.overview = share(Overview{.pods = share(std::vector<PodVerdict>{}), .nodes = publish.overview->nodes});
    });
  };
  s.add_group("a");
  s.deploy("huge", 1, {.cpu = 64});
  s.run_for(2min);
  EXPECT_TRUE(caught(10, "why pod default/huge-1 is pending"));
}

TEST_F(CheckerCatches, Invariant11WithBothReplicasEvictedInOneInstant) {
  serve("web", "web");
  feign_order("web-1");
  EXPECT_FALSE(caught(11, ""));
  feign_order("web-2");
  EXPECT_TRUE(caught(11, "pod default/web-2 was evicted as the last ready replica"));
}

TEST_F(CheckerCatches, Invariant11WithAReplicaOfAnotherRevisionStillMoving) {
  serve("web-old", "web-new");
  feign_eviction("web-old-1");
  s.run_for(9min);
  feign_eviction("web-new-1");
  EXPECT_TRUE(caught(11, "while pod default/web-old-1 was moving"));
}

TEST_F(CheckerCatches, NoInvariant11OnceTheWaitHasEnded) {
  serve("web", "web");
  feign_eviction("web-1");
  s.run_for(10min);
  feign_eviction("web-2");
  EXPECT_FALSE(caught(11, ""));
}

TEST_F(CheckerCatches, Invariant11WithALoneReplicaEvictedThatCouldHaveSurged) {
  believed.drain.surge_before_evict = true;
  drain_lone_replica();
  EXPECT_TRUE(caught(11, "default/lone-1 was evicted before it had a ready successor"));
}

TEST_F(CheckerCatches, Invariant11WithARestartOfADeploymentThatCannotSurge) {
  believed.drain.surge_before_evict = s.settings().drain.surge_before_evict = true;
  drain_lone_replica();
  ASSERT_EQ(s.decisions(Act::SurgePod).size(), 1);
  EXPECT_TRUE(checker.violations().empty());
  simulated::Workload lone = *s.world().workloads.find({"default", "lone"});
  lone.deployment = Deployment{.cannot_surge = Impediment("its strategy is Recreate")};
  s.world().workloads.apply(lone);
  checker.witness(simulated::Landed{.call = simulated::RestartWrite{lone.id, Uid("another")}});
  EXPECT_TRUE(caught(11, "takes down pods that have no successor"));
}

TEST_F(CheckerCatches, Invariant12WithANewNodeThatIsNotReady) {
  forge = [](Happening& happening) {
    forge_objects<Node>(happening, [](Node& node) { node.ready = node.ready && node.name.value != "cheap-1"; });
  };
  consolidate();
  EXPECT_TRUE(caught(12, "dear-1 was drained with 0 of its 1 new nodes of cheap ready"));
}

TEST_F(CheckerCatches, Invariant12WithANewNodeThatIsTooSmall) {
  forge = [](Happening& happening) {
    forge_objects<Node>(happening, [](Node& node) { node.allocatable.millicores = 2000; });
  };
  consolidate();
  EXPECT_TRUE(caught(12, "the pods of its move do not all have places"));
}

TEST_F(CheckerCatches, Invariant12WithAPodEvictedAfterTheReplacementFailed) {
  std::optional<EvictPods> late;
  forge = [&](Happening& happening) {
    forge_command<UndoRemoval>(
        happening, [&](const UndoRemoval& undo) { late = EvictPods{.node = undo.node, .removal = undo.removal}; });
  };
  s.settings().scale_down.max_node_age = 1h;
  s.add_group("a", {.size = 1});
  s.change_group("a", [](GroupSpec& spec) { spec.boot = Boot::Fails; });
  s.deploy_on("a-1", "web", a_shape("web").cpu(3));
  ASSERT_TRUE(s.run_until([&] { return late.has_value(); }));
  EXPECT_TRUE(checker.violations().empty());
  checker.witness(simulated::Issued{share(Command{.action = late.value_or(EvictPods{})})});
  EXPECT_TRUE(caught(12, "although its replacement had failed"));
}

TEST_F(CheckerCatches, Invariant13WithAReplacementThatCostsTheSame) {
  forge = [](Happening& happening) {
    forge_objects<Group>(happening, [](Group& group) { group.prices.own = Price(100'000); });
  };
  consolidate();
  EXPECT_TRUE(caught(13, "the consolidation of node dear-1 makes the cluster no better"));
}

TEST_F(CheckerCatches, Invariant13WithACheaperReplacementOfALowerPriority) {
  believed.scale_up.expanders = {Expander::Priority, Expander::Price};
  forge = [](Happening& happening) {
    forge_objects<Priorities>(happening,
                              [](Priorities& priorities) { priorities.tiers = {{2, {"dear"}}, {1, {"cheap"}}}; });
  };
  s.world().set_priorities({});
  consolidate();
  EXPECT_TRUE(caught(13, "no better"));
}

TEST_F(CheckerCatches, Invariant14WithARequestProvisionedBeforeItsNodesAreReady) {
  forge = [](Happening& happening) {
    forge_objects<Node>(happening, [](Node& node) { node.ready = node.ready && node.name.value != "a-2"; });
  };
  believed.capacity.requests = s.settings().capacity.requests = true;
  s.add_group("a");
  const ObjectName id{"default", "job"};
  s.world().objects.put(Source::PodTemplates, id, share(PodTemplate{.id = id, .shape = a_shape("job").cpu(3)}));
  s.world().objects.put(
      Source::ProvisioningRequests, id,
      share(ProvisioningRequest{id, Uid("job"), s.world().now(), RequestClass::Atomic, {{"job", 2}}}));
  s.run_for(5min);
  EXPECT_TRUE(caught(14, "the ready nodes cannot hold its pods"));
}

}  // namespace
}  // namespace nodetide::test
