#include <gtest/gtest.h>

#include "actors/watch/watch_actor.hpp"
#include "providers/kubernetes/cluster.hpp"
#include "test/providers/kubernetes/objects/event_log.hpp"
#include "test/providers/kubernetes/objects/manifests.hpp"
#include "test/support/control_plane/control_plane.hpp"
#include "test/support/loopback/fixtures.hpp"

namespace nodetide::kubernetes {
namespace {

Json manifest_of(const std::string& yaml) { return parse_json(test::json_of(yaml)); }

void check_marks(test::ControlPlane& plane, ClusterAccess& access) {
  const auto read = [&] { return access.read_node(NodeName("n1"), {}).value_or(NodeReading{}); };
  const NodeReading bare = read();
  const NodeMarks marks{Time(1s), Time(2s), Time(3s), RemovalIntent{RemovalId(4), GroupId("g"), MachineId("m"), true},
                        true};
  access.write_marks(bare, marks, {});
  EXPECT_TRUE(read().node.marks == marks);
  EXPECT_FALSE(read().cordoned_by_upstream);
  EXPECT_TRUE(test::failure_of([&] { access.write_marks(bare, marks, {}); }).starts_with("Conflict"));
  access.write_marks(read(), {}, {});
  EXPECT_TRUE(read().node == bare.node);
  plane.merge("/api/v1/nodes/n1?fieldManager=cluster-autoscaler", manifest_of("spec: {unschedulable: true}"));
  EXPECT_TRUE(read().cordoned_by_upstream);
  EXPECT_TRUE(access.has_node("i-1", {}));
  EXPECT_FALSE(access.has_node("i-2", {}));
}

void check_eviction(ClusterAccess& access) {
  const std::vector<Pod> pods = access.read_pods(NodeName("n1"), {});
  ASSERT_EQ(pods.size(), 1U);
  EXPECT_EQ(pods[0].shape->requests.millicores, 250);
  EXPECT_EQ(pods[0].shape->spread.at(0).selector.value_or(LabelSelector{}).requirements.size(), 1U);
  const auto evict = [&](const Uid& uid) { return test::failure_of([&] { access.evict({{pods[0].id(), uid}}, {}); }); };
  EXPECT_TRUE(evict(Uid("another")).starts_with("Conflict"));
  EXPECT_EQ(evict(pods[0].uid), "no error");
  EXPECT_TRUE(evict(pods[0].uid).starts_with("NotFound"));
}

// One test, because a control plane is slow to start.
TEST(RealApiServer, AllowsTheFeedAndEveryWriteUnderUpstreamsRole) {
  NODETIDE_REQUIRE_CONTROL_PLANE();
  test::ControlPlane plane;
  plane.create("/api/v1/nodes", manifest_of("metadata: {name: n1}, spec: {providerID: 'test:///i-1', "
                                            "taints: [{key: k, effect: NoExecute}]}"));
  plane.create(
      "/api/v1/namespaces/default/pods",
      manifest_of("metadata: {name: p, labels: {hash: h}}, spec: {nodeName: n1, containers: [{name: c, image: i, "
                  "resources: {limits: {cpu: 250m}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: z, "
                  "whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [hash]}]}"));
  Client client({.kubeconfig = plane.kubeconfig(test::User::Autoscaler)});
  const Settings settings{.scale_up = {.expanders = {Expander::Priority}}};
  test::EventLog log;
  const auto feed = make_cluster_feed(client, watch::actor_factory(), settings);
  feed->start(log);
  ASSERT_TRUE(test::eventually([&] { return log.all_live(); }));

  const auto access = make_cluster_access(client, settings);
  check_marks(plane, *access);
  check_eviction(*access);
  for (const char* status : {"first", "second"}) access->write_status({{{"status", status}}, status}, {});
  access->write_status({{{"kept", "yes"}}, "third"}, {});
  access->write_event({"Node", {"", std::string(253, 'n')}, {}, false, "ScaleDown", "gone", Time(60s)}, {});
  access->write_event({"Pod", {"default", "p"}, Uid("u"), false, "TriggeredScaleUp", "more", Time(60s)}, {});
  EXPECT_EQ(plane.items("/api/v1/events?fieldSelector=source=cluster-autoscaler").size(), 2U);

  EXPECT_TRUE(test::eventually([&] {
    return log.of(Source::Pods).ends_with("-default/p") && log.of(Source::Nodes) == "+n1 Live +n1 +n1 +n1" &&
           log.of(Source::SavedState) == "Live +cluster-autoscaler-status +cluster-autoscaler-status";
  })) << log.of(Source::Pods)
      << "; " << log.of(Source::Nodes) << "; " << log.of(Source::SavedState);
  EXPECT_EQ(log.notices(), "");
}

}  // namespace
}  // namespace nodetide::kubernetes
