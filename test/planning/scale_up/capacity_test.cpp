#include <gtest/gtest.h>

#include "planning/cluster/totals.hpp"
#include "planning/scale_up/scale_up_plan.hpp"
#include "planning/templates/starting_node.hpp"
#include "test/planning/test_cluster.hpp"

namespace nodetide::test {
namespace {

class Capacity : public testing::Test, public TestCluster {
 protected:
  int nodes_bought() {
    Random random;
    int nodes = 0;
    for (const GroupScaleUp& each : plan_scale_up(snapshot(), {}, settings, random, now).scale_ups)
      nodes += each.to - each.from;
    return nodes;
  }

  void add_pending(int pods, Time created = now) {
    for (int pod = 0; pod < pods; ++pod)
      add_pod(a_pod("web-" + std::to_string(pod), a_shape("web").cpu(3)).created(created));
  }
};

TEST_F(Capacity, AQuotaLimitsTheNodesThatItSelects) {
  settings.capacity.quotas = true;
  add_group("pool", 0).declared.labels = {{"team", "a"}};
  add_pending(5);
  const ObjectName id{"", "quota"};
  const auto with_quota = [&](const CapacityQuota& quota) {
    base.capacity.quotas[id] = share(quota);
    return nodes_bought();
  };
  EXPECT_EQ(with_quota({.id = id, .limits = {{"nodes", 3}}}), 3);
  EXPECT_EQ(with_quota({.id = id, .nodes = LabelSelector::equal_to({{"team", "a"}}), .limits = {{"cpu", 9000}}}), 2);
  EXPECT_EQ(with_quota({.id = id, .nodes = LabelSelector::equal_to({{"team", "b"}}), .limits = {{"cpu", 0}}}), 5);
  EXPECT_EQ(with_quota({.id = id, .limits = {{"nodes", 0}}, .problem = Impediment("it is malformed")}), 5);
}

TEST_F(Capacity, MissingReplicasAreBoughtForWhileTheirControllerMakesProgress) {
  settings.capacity.proactive = true;
  add_group("pool", 0);
  const auto with_pod_from = [&](Time created) {
    add_pending(1, created);
    base.controllers[{OwnerKind::ReplicaSet, {"default", "web"}}] = share(Controller{.replicas = 6});
    return nodes_bought();
  };
  EXPECT_EQ(with_pod_from(now), 6);
  EXPECT_EQ(with_pod_from(now - 5min), 1);
  base.capacity.gated[{"default", "gated"}] = a_pod("gated", a_shape("web").cpu(3));
  EXPECT_EQ(with_pod_from(now), 5);
  settings.capacity.injection_limit = 4;
  EXPECT_EQ(with_pod_from(now), 4);
}

TEST_F(Capacity, ANewNodeMayAwaitItsCsiDrivers) {
  const NodeState state{.node = a_node("new")};
  const NodeTemplate expected{.attach_limits = {{"disk.example.com", 8}}};
  EXPECT_FALSE(once_started(state, &expected, {}, base.cluster, settings));
  settings.capacity.awaits_csi_drivers = true;
  EXPECT_TRUE(once_started(state, &expected, {}, base.cluster, settings));
  base.cluster.put(share(AttachLimits{{"", "new"}, expected.attach_limits}));
  EXPECT_FALSE(once_started(state, &expected, {}, base.cluster, settings));
}

TEST_F(Capacity, DevicesCountUnderTheirDriverAndItsMakersResource) {
  Node node = a_node("gpu").value();
  base.cluster.device_catalog().equip(node, {share(DevicePool{"gpu.nvidia.com", "gpu", {{"gpu-0"}, {"gpu-1"}}})});
  EXPECT_EQ(counted_capacity(node, "nvidia.com/gpu"), 2);
  EXPECT_EQ(counted_capacity(node, "gpu.nvidia.com"), 2);
  EXPECT_EQ(counted_capacity(node, "amd.com/gpu"), 0);
}

}  // namespace
}  // namespace nodetide::test
