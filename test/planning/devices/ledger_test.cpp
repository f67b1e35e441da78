#include <gtest/gtest.h>

#include "planning/devices/usage.hpp"
#include "test/planning/devices/fixture.hpp"

namespace nodetide::test::devices {
namespace {

int free_at_home(const Cluster& cluster) {
  return device_room(cluster, *owning(asking({gpus(1)})), *cluster.find(home)->node, 100);
}

Shared<Pod> running_owner(const std::string& claim) {
  return a_pod(claim, owning(asking({gpus(2)}))).on("n").with([&](Pod& pod) { pod.own_claims["c"] = claim; });
}

TEST(DeviceLedger, HoldsDevicesWhileAPodIsOnANode) {
  const Shared<Pod> real = running_owner("own");
  const Shared<Pod> planned = a_pod("planned", owning(asking({gpus(3)})));
  const Shared<Pod> first = a_pod("first", sharing("common")).on("n");
  const Shared<Pod> second = a_pod("second", sharing("common"));
  Cluster cluster = cluster_with({slice_of(several(8))});
  const auto free_after = [&](const auto& step) {
    step();
    return free_at_home(cluster);
  };
  EXPECT_EQ(free_after([&] { cluster.add_pod(home, real); }), 8) << "its claim is not known yet";
  EXPECT_EQ(free_after([&] { cluster.put(share(allocated("own", {whole("d0"), whole("d5")}))); }), 6);
  EXPECT_EQ(free_after([&] { cluster.add_pod(home, real); }), 6) << "an update counts once";
  const Cluster before = cluster;
  EXPECT_EQ(free_after([&] { cluster.add_pod(home, planned); }), 3);
  EXPECT_EQ(free_after([&] { cluster.add_pod(home, planned); }), 3);
  EXPECT_EQ(free_after([&] { cluster.remove_pod(home, *real); }), 5);
  EXPECT_EQ(free_after([&] { cluster.remove_pod(home, *planned); }), 8);
  EXPECT_EQ(free_at_home(before), 6) << "a copy is its own";

  EXPECT_EQ(free_after([&] { cluster.put(share(allocated("common", {whole("d1")}))); }), 8) << "it has no pod";
  EXPECT_EQ(free_after([&] { cluster.add_pod(home, first); }), 7);
  EXPECT_EQ(free_after([&] { cluster.add_pod(home, second); }), 7);
  EXPECT_EQ(free_after([&] { cluster.remove_pod(home, *first); }), 7);
  EXPECT_EQ(free_after([&] { cluster.remove_pod(home, *second); }), 8);
  EXPECT_EQ(free_after([&] { cluster.put(share(allocated("common", {whole("d1")}, true))); }), 7) << "it is pinned";
  EXPECT_EQ(free_after([&] { cluster.erase(Source::DeviceClaims, {"default", "common"}); }), 8);

  cluster.add_pod(home, real);
  EXPECT_EQ(free_after([&] { cluster.yield_pod(*real); }), 6) << "preemption frees no device";
}

TEST(DeviceLedger, KeepsThePodsOfAPlannedSharedClaimWhereItsDevicesAre) {
  const std::string tied = "its shared claim common has devices that this node cannot use";
  const NodeSelector both{{{.labels = {{std::string(hostname_label), Operator::In, {"n", "m"}}}}}};
  const NodeSelector not_m{{{.labels = {{std::string(hostname_label), Operator::NotIn, {"m"}}}}}};
  struct Case {
    DeviceReach reach;
    bool binds_to_node;
    std::string on_m;
  };
  const std::vector<Case> cases{{{home}, false, tied},
                                {{}, false, "fits"},
                                {{}, true, tied},
                                {{.selector = both}, false, "fits"},
                                {{.selector = not_m}, false, tied}};
  for (const Case& each : cases) {
    DeviceSlice slice = slice_of(several(1, {.binds_to_node = each.binds_to_node}));
    slice.reach = each.reach;
    Cluster cluster = cluster_with({slice});
    cluster.put(share(DeviceClaim{{"default", "common"}, share(asking({gpus(1)}))}));
    cluster.add_pod(home, a_pod("first", sharing("common")));
    EXPECT_EQ(free_at_home(cluster), 0);
    EXPECT_EQ(verdict_on(cluster, sharing("common")), "fits");
    EXPECT_EQ(verdict_on(cluster, sharing("common"), NodeName("m")), each.on_m);
  }
}

TEST(DeviceLedger, LetsNoMoreThan256PodsShareAClaim) {
  Cluster cluster = cluster_with({slice_of(several(1))});
  cluster.put_node(a_node("n").resource("pods", 300));
  cluster.put(share(allocated("common", {whole("d0")})));
  const Shared<PodShape> shape = sharing("common");
  for (int index = 0; index < 255; ++index) cluster.add_pod(home, a_pod(std::to_string(index), shape).on("n"));
  EXPECT_EQ(verdict_on(cluster, shape), "fits");
  cluster.add_pod(home, a_pod("last", shape));
  EXPECT_EQ(verdict_on(cluster, shape), "its shared claim common has as many pods as a claim can have");
}

TEST(DeviceLedger, SurvivesSavingAndLoading) {
  Cluster cluster = cluster_with(partitioned(several(4, part_of("a", "", 1))));
  cluster.put(share(allocated("own", {whole("d0"), whole("d1")})));
  cluster.put(share(allocated("pinned", {whole("d2")}, true)));
  cluster.put(share(DeviceClaimTemplate{{"default", "t"}, share(asking({gpus(1)}))}));
  cluster.add_pod(home, running_owner("own"));

  Cluster loaded = Cluster::load(cluster.save());
  EXPECT_TRUE(loaded == cluster);
  EXPECT_EQ(loaded.find(home)->node->allocatable.get("acme.io/gpu"), 4);
  EXPECT_NE(loaded.device_ledger().claim_template({"default", "t"}), nullptr);
  EXPECT_EQ(free_at_home(loaded), 1);
  loaded.remove_pod(home, *running_owner("own"));
  EXPECT_EQ(free_at_home(loaded), 3);
}

TEST(DeviceUsage, IsTheLargestShareOfAnyPool) {
  DeviceSlice second = slice_of(several(2), "second");
  second.pool = "q";
  const std::vector four{slice_of(several(4))};
  const DeviceAmounts quarter{{driver + "/memory", units(2)}};
  struct Case {
    std::string name;
    std::vector<DeviceSlice> slices;
    std::vector<AllocatedDevice> held;
    double share;
  };
  const std::vector<Case> cases{
      {"idle", four, {}, 0},
      {"whole devices", four, {whole("d0"), whole("d3")}, 0.5},
      {"admin access", four, {whole("d0"), {driver, "p", "d1", true}}, 0.25},
      {"two pools", {four.front(), second}, {whole("d0"), {driver, "q", "d0"}}, 0.5},
      {"partitions", partitioned(several(4, part_of("a", "", 1))), {whole("d0"), whole("d1")}, 0.25},
      {"shares", {slice_of(several(2, shareable(8)))}, {{driver, "p", "d0", false, quarter}}, 0.125},
  };
  for (const Case& each : cases) {
    Cluster cluster = cluster_with(each.slices);
    cluster.put(share(allocated("common", each.held)));
    const Shared<Pod> one = a_pod("one", sharing("common")).on("n");
    const Shared<Pod> other = a_pod("other", sharing("common")).on("n");
    cluster.add_pod(home, one);
    cluster.add_pod(home, other);
    const std::vector pods{one.get(), other.get()};
    EXPECT_DOUBLE_EQ(device_usage(*cluster.find(home)->node, pods, cluster.device_ledger()).share, each.share)
        << each.name;
  }
}

TEST(DevicePools, CountWholeGpus) {
  const Device split{.attributes = {{driver + "/parentUUID", {AttributeKind::String, "u1"}}}};
  std::vector<Device> some_split = several(3, split);
  some_split.push_back({.name = "whole"});
  const std::vector<std::pair<DevicePool, int>> cases{
      {{driver, "plain", several(8)}, 8},
      {{"nic.acme.io", "no gpus", several(8)}, 0},
      {{driver, "can be split", {part_of("a", "all", 4), part_of("a", "half", 2), part_of("b", "other", 4)}}, 2},
      {{driver, "has been split", some_split}, 2},
  };
  for (const auto& [pool, count] : cases) EXPECT_EQ(count_gpus(pool), count) << pool.name;
}

}  // namespace
}  // namespace nodetide::test::devices
