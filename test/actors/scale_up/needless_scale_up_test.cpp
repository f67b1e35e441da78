#include <gtest/gtest.h>

#include "test/support/scenario/scenario.hpp"

// Moments at which a pod seems to need a new node, and does not.
namespace nodetide::test {
namespace {

TEST(NeedlessScaleUp, APodFollowsALessImportantOneOntoAnArrivingNode) {
  Scenario s;
  s.add_group("pool", {.cpu = 8, .boot_time = 3min, .zone = "a"});
  s.deploy("first", 1);
  s.run_for(30s);
  s.deploy("seeker", 1, a_shape("seeker").cpu(1).priority(10).near("sought", zone_label));
  s.run_for(30s);
  s.deploy("sought", 1);
  s.run_for(4min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(s.size("pool"), 1);
}

TEST(NeedlessScaleUp, APodUsesTheRoomThatItsAffinityPeerOpensInAZone) {
  Scenario s;
  s.add_group("pool", {.size = 1, .zone = "a"});
  s.deploy_on("pool-1", "first", a_shape("first").cpu(2));
  s.deploy("seeker", 1, a_shape("seeker").cpu(1.5).near("sought", zone_label));
  s.run_for(30s);
  s.deploy("sought", 1, {.cpu = 3});
  s.run_for(3min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(s.size("pool"), 2);
}

TEST(NeedlessScaleUp, APodThatARunningPodKeepsOutOfTheZoneJoinsNoTeam) {
  Scenario s;
  s.add_group("open", {.size = 1, .zone = "a"});
  s.add_group("tainted", {.min = 1, .max = 1, .boot_time = 3min, .zone = "a", .taint = "special:NoSchedule"});
  s.deploy_on("open-1", "rival", a_shape("rival").cpu(3));
  s.resize("tainted", 1);
  s.run_for(10s);
  s.deploy("sought", 1, a_shape("sought").cpu(2).tolerates("special"));
  s.deploy("seeker", 1, a_shape("seeker").cpu(1).near("sought").avoids("rival", zone_label));
  s.run_for(5min);
  EXPECT_EQ(s.group_hosting("sought"), "tainted");
  EXPECT_EQ(s.size("open"), 1);
}

TEST(NeedlessScaleUp, AVolumeThatIsBoundBeforeItsClaimDecidesTheZone) {
  Scenario s;
  s.add_group("wrong", {.zone = "a"});
  s.add_group("right", {.cpu = 16, .memory_gib = 64, .zone = "b"});
  simulated::Objects& objects = s.world().objects;
  const StorageClass kind{.id = {"", "disk"}, .provisioner = "disk.example.com", .waits_for_consumer = true};
  Claim claim{.id = {"default", "data"}, .storage_class = "disk", .bytes = gibibyte};
  claim.uid = objects.new_uid();
  Volume volume{.id = {"", "made"}, .storage_class = "disk", .bytes = gibibyte};
  volume.available = false;
  volume.claim = claim.id;
  volume.claim_uid = claim.uid;
  const Requirement in_zone{std::string(zone_label), Operator::In, {"b"}};
  volume.node_affinity = NodeSelector{{NodeSelectorTerm{.labels = {in_zone}}}};
  objects.put(Source::StorageClasses, kind.id, share(kind));
  objects.put(Source::Claims, claim.id, share(claim));
  objects.put(Source::Volumes, volume.id, share(volume));
  s.deploy("db", 1, a_shape("db").cpu(1).claim("data"));
  s.run_for(30s);
  EXPECT_EQ(s.size("wrong"), 0);
  EXPECT_EQ(s.size("right"), 1);
}

TEST(NeedlessScaleUp, AClockThatIsAheadDoesNotEndTheWaitForANewNode) {
  Scenario s;
  s.add_group("pool", {.boot_time = 20s});
  s.change_group("pool", [](GroupSpec& spec) {
    spec.startup = {3min, {{"startup-taint.cluster-autoscaler.kubernetes.io/cni"}}, {}, {}};
  });
  s.run_for(10s);
  s.process().plan_restart(2s, 45s);
  s.process().kill();
  s.run_for(5s);
  s.deploy("web", 1);
  s.run_for(30s);
  s.deploy_on("pool-1", "early", a_shape("early").cpu(1));
  s.run_for(4min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(s.decisions(Act::Grow).size(), 1U);
}

TEST(NeedlessScaleUp, GpusThatMayStillAppearCountTowardsTheLimit) {
  Scenario s;
  s.limits().gpus["t4"] = {0, 1};
  s.add_group("pool", {.gpus = 1});
  s.change_group("pool", [&](GroupSpec& spec) {
    spec.node.labels[s.settings().nodes.gpu_label] = "t4";
    spec.startup = {5min, {{"startup-taint.cluster-autoscaler.kubernetes.io/cni"}}, {std::string(gpu_resource)}, {}};
  });
  s.deploy("train", 1, {.gpus = 1});
  s.run_for(90s);
  s.deploy_on("pool-1", "early", a_shape("early").cpu(1));
  s.restart();
  s.run_for(6min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(s.decisions(Act::Grow).size(), 1U);
}

TEST(AbsentGpus, DoNotCountTowardsTheMinimum) {
  Scenario s;
  s.limits().gpus["t4"] = {1, 5};
  s.add_group("pool", {.gpus = 1, .size = 1});
  const std::string label = s.settings().nodes.gpu_label;
  s.world().objects.edit_node(NodeName("pool-1"), [&](Node& node) { node.labels[label] = "t4"; });
  s.change_group("pool", [&](GroupSpec& spec) {
    spec.node.labels[label] = "t4";
    spec.startup = {10min, {}, {std::string(gpu_resource)}, {}};
  });
  s.settings().scale_down.unneeded_time = 1min;
  s.settings().scale_down.delay_after_add = 0s;
  s.run_for(10s);
  s.resize("pool", 2);
  s.run_for(8min);
  EXPECT_TRUE(s.node("pool-1"));
}

TEST(NeedlessScaleUp, AFollowersSelectorDoesNotLoosenTheSpreadOfItsLeader) {
  Scenario s;
  s.add_group("small", {.cpu = 1, .min = 1, .max = 1, .size = 1, .zone = "a"});
  s.add_group("full", {.min = 1, .max = 1, .size = 1, .zone = "b"});
  s.add_group("pool", {.cpu = 8, .zone = "b"});
  s.deploy("web", 2, a_shape("web").cpu(3).spread(zone_label));
  s.deploy("seeker", 1, a_shape("seeker").cpu(2).selects("group", "pool").near("web", hostname_label));
  s.run_for(30min);
  EXPECT_EQ(s.pending(), 2);
  EXPECT_TRUE(s.decisions(Act::Grow).empty());
}

TEST(NeedlessScaleUp, AFollowerThatCanRunNowhereDoesNotChooseTheZone) {
  Scenario s;
  s.add_group("near", {.boot_time = 3min, .zone = "a"});
  s.add_group("far", {.cpu = 16, .memory_gib = 64, .zone = "b"});
  s.deploy("sought", 1);
  s.run_for(30s);
  ASSERT_EQ(s.size("near"), 1);
  s.deploy("seeker", 1, a_shape("seeker").cpu(8).near("sought", zone_label).claim("missing"));
  s.run_for(4min);
  EXPECT_EQ(s.size("far"), 0);
}

TEST(NeedlessScaleUp, ANodeThatIsRemovedUnusedIsNotProvisionedAgainAtOnce) {
  Scenario s;
  s.settings().drain.delay_after_taint = 45s;
  s.add_group("home", {.cpu = 1, .min = 1, .max = 1, .size = 1, .zone = "a"});
  s.add_group("pool", {.zone = "a"});
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(10s);
  s.deploy_on("home-1", "rival", a_shape("rival").cpu(0.5).avoids("web", zone_label));
  ASSERT_TRUE(s.run_until([&] { return !s.decisions(Act::BeginRemoval).empty(); }));
  s.run_for(1s);
  s.scale("rival", 0);
  s.run_for(3min);
  EXPECT_EQ(s.last_cause(Act::DistrustPurchase), Cause::PurchaseDidNotHelp);
  EXPECT_EQ(s.decisions(Act::Grow).size(), 1U);
  s.run_for(5min);
  EXPECT_EQ(s.pending(), 0);
}

}  // namespace
}  // namespace nodetide::test
