#include "planning/cluster/scratch_cluster.hpp"

#include <gtest/gtest.h>

#include "test/planning/test_cluster.hpp"

namespace nodetide::test {
namespace {

TEST(ScratchCluster, PromisedRoomIsTakenInOneCopyUntilItIsWithdrawn) {
  TestCluster real;
  real.add_group("pool", 2);
  const Snapshot snapshot = real.snapshot();
  ScratchCluster scratch(snapshot);
  scratch.add_present_hosts([](const Node&) { return true; });
  const ScratchCluster copy = scratch;
  const NodeName node("pool-1");
  const Shared<Pod> pod = a_pod("web-1", a_shape("web").cpu(3));

  scratch.promise(node, pod);
  EXPECT_TRUE(scratch.has_promised(node, *pod));
  EXPECT_EQ(scratch.hosts.at(1).state->requested.millicores, 3000);
  EXPECT_EQ(copy.hosts.at(1).state->requested.millicores, 0);
  EXPECT_TRUE(snapshot.cluster.find(node)->pods.empty());

  scratch.withdraw_promise(node);
  EXPECT_FALSE(scratch.has_promised(node, *pod));
  EXPECT_EQ(scratch.hosts.at(1).state->requested.millicores, 0);
}

TEST(ScratchCluster, ASearchFindsArrivingMachinesAndPassesOverFullAndClosedHosts) {
  TestCluster real;
  real.add_group("pool", 2);
  const Snapshot snapshot = real.snapshot();
  const GroupId pool("pool");
  ScratchCluster scratch(snapshot);
  scratch.add_present_hosts([](const Node&) { return true; });
  scratch.add_machine(*snapshot.view(pool)->node_template, pool, Host::Kind::Arriving);
  HostRow row;
  for (Host& host : scratch.hosts) row.add(host);
  const Shared<PodShape> web = a_shape("web").cpu(3);
  const auto search = [&] { return row.search(0, row.size(), web->requests, [](const Host&) { return true; }); };

  scratch.promise(NodeName("pool-0"), a_pod("web-1", web));
  row[1].open = false;
  ASSERT_EQ(search(), 2U);
  EXPECT_EQ(row[2].kind, Host::Kind::Arriving);

  row[1].open = true;
  row.refresh(1);
  EXPECT_EQ(search(), 1U);
}

}  // namespace
}  // namespace nodetide::test
