#include <gmock/gmock.h>

#include "test/actors/scale_down/move_scenario.hpp"
#include "test/simulation/checker/test_devices.hpp"

namespace nodetide::test {
namespace {

using checking::claim_for;

void add_device_group(Scenario& s, const std::string& name, int devices, const GroupPlan& plan = {},
                      const std::string& model = "l4") {
  s.add_group(name, plan);
  checking::give_devices(s.world(), GroupId(name), devices, model, true);
}

ShapeBuilder claimant(const std::string& name, const DeviceClaimUse& use) {
  return a_shape(name).cpu(0.1).with([&](PodShape& shape) { shape.device_claims = {use}; });
}

void declare_no_devices(Scenario& s, const std::string& group) {
  s.change_group(
      group, [](GroupSpec& spec) { spec.declared = {.resources = spec.node.capacity, .labels = spec.node.labels}; });
}

TEST(Devices, ClaimsBuyOnceThoughDevicesAppearLateAndGoBackToZero) {
  for (const bool restarts : {false, true}) {
    MoveScenario s;
    s.add_group("plain", {.size = 1});
    add_device_group(s, "gpu", 2);
    s.deploy("train", 5, claimant("train", claim_for(s.world(), 1)));
    ASSERT_TRUE(s.run_until([&] { return s.node("gpu-1") && s.node("gpu-1")->ready; }));
    if (restarts) s.restart();
    s.run_for(3min);
    EXPECT_EQ(s.bought, (Bought{{"gpu", 3}}));
    EXPECT_EQ(s.pending(), 0);
    s.scale("train", 0);
    s.run_for(30min);
    EXPECT_EQ(s.size("gpu"), 0);
  }
}

TEST(Devices, ASelectorPicksTheGroupByWhatItsNodesPublish) {
  MoveScenario s;
  for (const char* model : {"l4", "h100"}) {
    add_device_group(s, model, 1, {.size = 1}, model);
    declare_no_devices(s, model);
  }
  s.deploy("train", 3, claimant("train", claim_for(s.world(), 1, "h100")));
  s.run_for(3min);
  EXPECT_EQ(s.bought, (Bought{{"h100", 2}}));
}

TEST(Devices, AGroupThatMixesModelsIsExpectedToGiveItsUsualOne) {
  MoveScenario s;
  add_device_group(s, "gpu", 1, {.size = 1}, "l4");
  s.change_group("gpu", [](GroupSpec& spec) {
    spec.node.devices.front().devices.front().attributes["gpu.example.com/model"].text = "h100";
  });
  declare_no_devices(s, "gpu");
  s.deploy("old", 1, claimant("old", claim_for(s.world(), 1, "l4")));
  s.run_for(5s);
  s.deploy("any", 2, claimant("any", claim_for(s.world(), 1)));
  s.run_for(3min);
  s.deploy("train", 1, claimant("train", claim_for(s.world(), 1, "h100")));
  s.run_for(3min);
  EXPECT_EQ(s.size("gpu"), 4);
  EXPECT_EQ(s.pending(), 0);
}

TEST(Devices, AClaimThatNoNewNodeCanMeetBuysNothingAndSaysWhy) {
  const std::map<std::string, std::pair<int, std::string>> cases{
      {"needs 3 devices of class gpu that its selectors accept, the node offers 2", {3, "true"}},
      {"the node offers none", {1, "device.attributes['gpu.example.com'].uuid == 'gpu-1-gpu-0'"}},
      {"no such key", {1, "device.attributes['gpu.example.com'].missing == 1"}},
      {"is not understood", {1, "url('x').getHost() == ''"}}};
  for (const auto& [expected, asked] : cases) {
    MoveScenario s;
    add_device_group(s, "gpu", 2, {.size = 1});
    claim_for(s.world(), 1);
    const DeviceAlternative wanted{.device_class = "gpu", .selectors = {asked.second}, .count = asked.first};
    s.deploy("train", 2,
             claimant("train",
                      {.name = "gpu", .claim_template = "odd", .spec = share(DeviceClaimSpec{{{"gpu", {wanted}}}})}));
    s.run_for(3min);
    EXPECT_EQ(s.bought, Bought()) << expected;
    ASSERT_FALSE(s.overview().pods->empty());
    const PodVerdict& verdict = s.overview().pods->front();
    EXPECT_THAT(verdict.refusals.empty() ? verdict.reason.detail : verdict.refusals.front().reason.detail,
                testing::HasSubstr(expected));
  }
}

TEST(Devices, APodMovesOnlyToAFreeDevice) {
  for (const int devices : {4, 1}) {
    MoveScenario s;
    s.settings().scale_down.gpu_utilization_threshold = 1;
    add_device_group(s, "gpu", devices, {.size = 2});
    for (const std::string node : {"gpu-1", "gpu-2"})
      s.deploy_on(node, "on-" + node, claimant("on-" + node, claim_for(s.world(), 1)));
    s.run_for(1h);
    EXPECT_EQ(s.size("gpu"), devices == 4 ? 1 : 2);
    EXPECT_EQ(s.pending(), 0);
    EXPECT_EQ(s.bought, Bought());
  }
}

TEST(Devices, CountBesideCpuInUtilization) {
  MoveScenario s;
  add_device_group(s, "gpu", 4, {.size = 2});
  s.deploy_on("gpu-1", "web", a_shape("web").cpu(3));
  s.deploy_on("gpu-2", "train", claimant("train", claim_for(s.world(), 3)));
  s.run_for(30min);
  EXPECT_THAT(s.verdict("gpu-1"), testing::HasSubstr("75% of its cpu is requested"));
  EXPECT_THAT(s.verdict("gpu-2"), testing::HasSubstr("75% of its devices are claimed"));
}

TEST(Devices, CountTowardTheGpuLimit) {
  MoveScenario s;
  s.limits().gpus["gpu.example.com"] = {0, 5};
  add_device_group(s, "gpu", 2);
  s.deploy("train", 8, claimant("train", claim_for(s.world(), 1)));
  s.run_for(3min);
  EXPECT_EQ(s.bought, (Bought{{"gpu", 2}}));
}

TEST(Devices, ClaimsAreConsolidatedOntoAsManyNodesAsTheirDevicesNeed) {
  MoveScenario s;
  s.consolidate();
  s.add_priced("big", 8, {.cpu = 32, .size = 1});
  s.add_priced("small", 1, {});
  s.add_priced("plain", 0.1, {});
  checking::give_devices(s.world(), GroupId("big"), 8, "l4", false);
  checking::give_devices(s.world(), GroupId("small"), 2, "l4", true);
  s.deploy("train", 3, claimant("train", claim_for(s.world(), 1)));
  s.run_for(1h);
  EXPECT_EQ(s.bought, (Bought{{"small", 2}}));
  EXPECT_EQ(s.size("big"), 0);
  EXPECT_EQ(s.pending(), 0);
}

// A claim that all pods which name it share.
DeviceClaimUse shared_claim(Scenario& s) {
  const ObjectName id{"default", "common"};
  const ObjectName source{"default", claim_for(s.world(), 1).claim_template};
  s.world().objects.put(
      Source::DeviceClaims, id,
      share(DeviceClaim{id, s.world().objects.find<DeviceClaimTemplate>(Source::DeviceClaimTemplates, source)->spec}));
  return {.name = "gpu", .shared = id.name};
}

TEST(Devices, ReplicasThatShareAClaimKeepTheirNodeButALoneUserMoves) {
  for (const int replicas : {1, 2}) {
    MoveScenario s;
    add_device_group(s, "gpu", 4, {.size = 1});
    s.deploy("serve", replicas, claimant("serve", shared_claim(s)));
    s.run_for(1min);
    add_device_group(s, "other", 4, {.min = 1, .size = 1});
    s.run_for(1h);
    EXPECT_EQ(s.group_hosting("serve"), replicas == 1 ? "other" : "gpu") << s.verdict("gpu-1");
    EXPECT_EQ(s.evicted.empty(), replicas == 2);
    EXPECT_EQ(s.pending(), 0);
  }
}

TEST(Devices, ALoneReplicaWithANamedClaimIsEvictedAndNotSurged) {
  MoveScenario s;
  s.settings().drain.surge_before_evict = true;
  add_device_group(s, "gpu", 4, {.size = 1});
  s.world().workloads.apply(
      {.id = {"default", "serve"}, .shape = *claimant("serve", shared_claim(s)).build(), .deployment = Deployment{}});
  s.run_for(1min);
  add_device_group(s, "other", 4, {.min = 1, .size = 1});
  s.run_for(1h);
  EXPECT_EQ(s.restarts, 0);
  EXPECT_EQ(s.size("gpu"), 0);
  EXPECT_EQ(s.pending(), 0);
}

TEST(Devices, ReplicasOfDifferentShapesThatShareAClaimAreNotEvicted) {
  MoveScenario s;
  add_device_group(s, "gpu", 4, {.size = 1});
  const ShapeBuilder shape = claimant("serve", shared_claim(s));
  s.deploy("serve", 1, shape);
  s.run_for(1min);
  simulated::Workload revised = *s.world().workloads.find({"default", "serve"});
  revised.shape.requests.millicores += 100;
  revised.replicas = 2;
  s.world().workloads.apply(revised);
  s.run_for(1min);
  add_device_group(s, "other", 4, {.min = 1, .size = 1});
  s.run_for(1h);
  EXPECT_TRUE(s.evicted.empty());
  EXPECT_THAT(s.verdict("gpu-1"), testing::HasSubstr("shares claim common"));
}

}  // namespace
}  // namespace nodetide::test
