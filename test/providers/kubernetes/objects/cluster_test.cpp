#include "providers/kubernetes/cluster.hpp"

#include <gtest/gtest.h>

#include <set>

#include "actors/watch/watch_actor.hpp"
#include "test/providers/kubernetes/objects/event_log.hpp"
#include "test/providers/kubernetes/objects/manifests.hpp"
#include "test/support/loopback/fixtures.hpp"

namespace nodetide::kubernetes {
namespace {

using test::Answer;
using test::expect_fields;
using test::failure_of;
using test::json_of;
using test::Received;

Answer answer_with(const std::string& yaml, int status = 200) { return {status, json_of(yaml)}; }

Answer page_of(const std::string& items, const std::string& token = "") {
  return answer_with("metadata: {resourceVersion: '1', continue: '" + token + "'}, items: [" + items + "]");
}

// Every collection is empty and quiet, but for the pods, of which one comes and one goes in the first watch.
Answer serve_cluster(const Received& request, std::atomic<int>& pod_watches) {
  const bool pods = request.path == "/api/v1/pods";
  if (request.parameter("watch").empty()) return page_of(pods ? "{metadata: {namespace: s, name: a}}" : "");
  if (!pods || pod_watches++ > 0) return {.linger = test::for_ever};
  return {.body = json_of("type: ADDED, object: {metadata: {namespace: s, name: b, resourceVersion: '2'}}") + "\n" +
                  json_of("type: DELETED, object: {metadata: {namespace: s, name: a, resourceVersion: '3'}}") + "\n",
          .linger = test::for_ever};
}

std::set<std::string> selected_lists(const test::Server& server) {
  std::set<std::string> lists;
  for (const Received& request : server.received()) {
    if (request.query.contains("fieldSelector")) lists.insert(request.path + " " + request.parameter("fieldSelector"));
  }
  return lists;
}

TEST(ClusterFeed, ListsWatchesAndResyncsEverySource) {
  std::atomic<int> pod_watches = 0;
  const test::Server server([&](const Received& request) { return serve_cluster(request, pod_watches); });
  Client client(test::options_for(server));
  test::EventLog log;
  const auto feed = make_cluster_feed(client, watch::actor_factory(), {.report = {.write_status = false}});
  feed->start(log);
  ASSERT_TRUE(test::eventually([&] { return log.all_live() && log.of(Source::Pods) == "+a Live +b -s/a"; }));
  EXPECT_EQ(selected_lists(server), std::set<std::string>{"/api/v1/pods status.phase!=Succeeded,status.phase!=Failed"});

  feed->resync();
  ASSERT_TRUE(test::eventually([&] { return log.all_live(2) && log.of(Source::Pods).ends_with("Live Live"); }));
  EXPECT_EQ(log.of(Source::Pods), "+a Live +b -s/a Loading +a -s/b Live Live");
  EXPECT_EQ(log.of(Source::Priorities), "Live Loading Live");
  EXPECT_EQ(log.of(Source::Groups), "");
}

TEST(ClusterFeed, DoesNotStartFromALaggingCache) {
  std::atomic<int> pod_watches = 1;
  const test::Server server([&](const Received& request) {
    if (request.parameter("resourceVersion") == "0") return page_of("{metadata: {namespace: s, name: stale}}");
    return serve_cluster(request, pod_watches);
  });
  Client client(test::options_for(server));
  test::EventLog log;
  const auto feed = make_cluster_feed(client, watch::actor_factory(), {.report = {.write_status = false}});
  feed->start(log);
  ASSERT_TRUE(test::eventually([&] { return log.all_live(); }));
  EXPECT_EQ(log.of(Source::Pods), "+a Live");
}

TEST(ClusterFeed, IsLiveUnderARoleThatListsNeitherAttachmentsNorConfigMaps) {
  std::atomic<int> pod_watches = 0;
  const test::Server server([&](const Received& request) {
    if (request.path.ends_with("/volumeattachments") || request.path.ends_with("/configmaps"))
      return Answer{.status = 403};
    if (request.path.ends_with("-priority-expander"))
      return answer_with("metadata: {name: p}, data: {priorities: '1: [a]'}");
    return serve_cluster(request, pod_watches);
  });
  Client client(test::options_for(server));
  test::EventLog log;
  const auto feed =
      make_cluster_feed(client, watch::actor_factory(),
                        {.scale_up = {.expanders = {Expander::Priority}}, .report = {.write_status = false}});
  feed->start(log);
  ASSERT_TRUE(test::eventually([&] { return log.all_live(); }));
  EXPECT_EQ(log.of(Source::VolumeAttachments), "Live");
  EXPECT_EQ(log.of(Source::Priorities), "+p Live");
}

TEST(ClusterFeed, AsksOnlyForTheOptionalKindsThatAreOnAndIsLiveWithoutThem) {
  const std::string devices = "deviceclasses resourceclaims resourceslices";
  const std::vector<std::pair<CapacitySettings, std::string>> cases{
      {{}, devices},
      {{.ignore_devices = true, .proactive = true}, ""},
      {{.ignore_devices = true, .buffer_injection = true}, "capacitybuffers podtemplates"},
      {{.ignore_devices = true, .buffer_controller = true}, "capacitybuffers podtemplates resourcequotas"},
      {{.ignore_devices = true, .quotas = true}, "capacityquotas"},
      {{.requests = true},
       "deviceclasses podtemplates provisioningrequests resourceclaims resourceclaimtemplates resourceslices"}};
  const auto is_optional = [](const std::string& path) {
    return path.starts_with("/apis/resource.") || path.starts_with("/apis/autoscaling.") ||
           path.ends_with("/podtemplates") || path.ends_with("/resourcequotas");
  };
  int status = 403;
  for (const auto& [capacity, expected] : cases) {
    status = status == 403 ? 404 : 403;
    const test::Server server([&](const Received& request) {
      if (is_optional(request.path)) return Answer{.status = status};
      return request.parameter("watch").empty() ? page_of("") : Answer{.linger = test::for_ever};
    });
    Client client(test::options_for(server));
    test::EventLog log;
    const auto feed = make_cluster_feed(client, watch::actor_factory(), {.capacity = capacity});
    feed->start(log);
    ASSERT_TRUE(test::eventually([&] { return log.all_live(); })) << expected;
    std::set<std::string> asked;
    for (const Received& request : server.received()) {
      if (is_optional(request.path)) asked.insert(request.path.substr(request.path.rfind('/') + 1));
    }
    EXPECT_EQ(join(std::vector(asked.begin(), asked.end()), " "), expected);
    EXPECT_EQ(log.of(Source::DeviceClaims) + log.of(Source::CapacityBuffers) + log.notices(), "LiveLive");
  }
}

TEST(ClusterFeed, WatchesOnlyItsOwnConfigMaps) {
  std::atomic<int> pod_watches = 0;
  const test::Server server([&](const Received& request) { return serve_cluster(request, pod_watches); });
  Client client(test::options_for(server));
  test::EventLog log;
  const auto feed =
      make_cluster_feed(client, watch::actor_factory(),
                        {.scale_up = {.expanders = {Expander::Priority}}, .report = {.status = {"ops", "a,b=c"}}});
  feed->start(log);
  ASSERT_TRUE(test::eventually([&] { return log.all_live(); }));
  const std::set<std::string> lists = selected_lists(server);
  EXPECT_TRUE(lists.contains("/api/v1/namespaces/ops/configmaps metadata.name=cluster-autoscaler-priority-expander"));
  EXPECT_TRUE(lists.contains(R"(/api/v1/namespaces/ops/configmaps metadata.name=a\,b\=c)"));
  EXPECT_EQ(lists.size(), 3U);
}

// The access, and a server that gives these answers in turn.
struct ScriptedAccess {
  explicit ScriptedAccess(std::vector<Answer> answers)
      : server(test::in_turn(std::move(answers))),
        client(test::options_for(server)),
        access(make_cluster_access(client, {})) {}

  [[nodiscard]] Received request(std::size_t index) const { return server.received().at(index); }
  [[nodiscard]] std::string line(std::size_t index) const { return request(index).method + " " + request(index).path; }
  [[nodiscard]] NodeReading node() const { return access->read_node(NodeName("n1"), {}).value_or(NodeReading{}); }

  test::Server server;
  Client client;
  std::unique_ptr<ClusterAccess> access;
};

TEST(ClusterAccess, WritesMarksAndKeepsAllElse) {
  const ScriptedAccess api({answer_with(
      "metadata: {name: n1, resourceVersion: '7', annotations: {theirs: a, nodetide.io/removal: from the future}}, "
      "future: [9007199254740993, ~], spec: {taints: [{key: k, effect: NoAdmit, timeAdded: t}, "
      "{key: DeletionCandidateOfClusterAutoscaler, value: '5', effect: PreferNoSchedule}]}")});
  const NodeReading reading = api.node();
  EXPECT_EQ(api.request(0).target, "/api/v1/nodes/n1");
  api.access->write_marks(reading, {.idle_since = Time(60s), .deletion_taint = Time(61s), .cordoned = true}, {});
  EXPECT_EQ(api.line(1), "PUT /api/v1/nodes/n1");
  expect_fields(api.request(1).body,
                "metadata: {resourceVersion: '7', annotations: {theirs: a, nodetide.io/removal: from the future, "
                R"(nodetide.io/idle: '{"version":1,"since":"1970-01-01T00:01:00Z"}'}}, future: [9007199254740993, ~], )"
                "spec: {unschedulable: true, taints: [{key: k, effect: NoAdmit, timeAdded: t}, "
                "{key: ToBeDeletedByClusterAutoscaler, value: '61', effect: NoSchedule}]}");
}

TEST(ClusterAccess, NeverWritesANodeBlindly) {
  const ScriptedAccess api({answer_with("metadata: {name: n1}"),
                            answer_with("metadata: {name: n1, resourceVersion: '1'}"),
                            answer_with("message: changed", 409)});
  EXPECT_TRUE(failure_of([&] { api.access->write_marks(api.node(), {.cordoned = true}, {}); }).starts_with("Rejected"));
  EXPECT_TRUE(failure_of([&] { api.access->write_marks(api.node(), {.cordoned = true}, {}); }).starts_with("Conflict"));
  EXPECT_EQ(api.server.received().size(), 3U);
}

TEST(ClusterAccess, KnowsWhoseCordonItIs) {
  const auto owns = [](const std::string& manager, const std::string& field) {
    return "{manager: " + manager + ", fieldsV1: {'f:spec': {'f:" + field + "': {}}}},";
  };
  const std::vector<std::pair<std::string, bool>> cases{
      {"", false},
      {owns("cluster-autoscaler-amd64", "unschedulable") + owns("kubelet", "taints"), true},
      {owns("cluster-autoscaler", "taints") + owns("kubectl", "unschedulable"), false},
      {owns("cluster-autoscaler", "unschedulable") + owns("gitops", "unschedulable"), false},
  };
  for (const auto& [managers, upstream] : cases) {
    const ScriptedAccess api(
        {answer_with("metadata: {name: n1, managedFields: [" + managers + "]}, spec: {unschedulable: true}")});
    EXPECT_EQ(api.node().cordoned_by_upstream, upstream) << managers;
  }
}

TEST(ClusterAccess, ReadsEveryPage) {
  const ScriptedAccess api({page_of("{metadata: {name: a}}", "x/y+z"), page_of("", "last"),
                            page_of("{metadata: {name: b}, spec: {priority: high}}, "
                                    "{metadata: {name: c}, status: {phase: Failed}}"),
                            page_of("{spec: {}}", "more"), page_of("{spec: {providerID: 'test:///zone/i-1'}}")});
  const std::vector<Pod> pods = api.access->read_pods(NodeName("n1"), {});
  ASSERT_EQ(pods.size(), 2U);
  EXPECT_NE(pods[1].shape->unsupported.why(), "");
  EXPECT_EQ(api.request(1).parameter("continue"), "x/y+z");
  EXPECT_EQ(api.request(2).parameter("fieldSelector"), "spec.nodeName=n1,status.phase!=Succeeded,status.phase!=Failed");
  EXPECT_TRUE(api.access->has_node("i-1", {}));
  EXPECT_FALSE(api.access->has_node("i-2", {}));
  for (const Received& request : api.server.received()) EXPECT_FALSE(request.query.contains("resourceVersion"));
}

TEST(ClusterAccess, TakesNoNonsenseForAnEmptyNode) {
  for (const Answer& answer : {Answer{200, "<html>"}, Answer{200, "{}"}, Answer{200, R"({"items":[{"metadata":{})"},
                               answer_with("items: 1"), page_of("7"), page_of("", "for ever"), Answer{500, "{}"}}) {
    SCOPED_TRACE(answer.body);
    const ScriptedAccess api({answer});
    EXPECT_THROW(api.access->read_pods(NodeName("n1"), {}), CallError);
    EXPECT_THROW(api.access->has_node("k", {}), CallError);
    EXPECT_THROW(api.access->read_node(NodeName("n1"), {}), CallError);
  }
  const ScriptedAccess api({Answer{404, "{}"}});
  EXPECT_FALSE(api.access->read_node(NodeName("n1"), {}));
  EXPECT_THROW(api.access->read_pods(NodeName("n1"), {}), CallError);
}

TEST(ClusterAccess, EvictsOnlyThePodThatItMeans) {
  const ScriptedAccess api({Answer{201, "{}"}, answer_with("message: has more than one PodDisruptionBudget", 500)});
  const Eviction eviction{{{"s", "p"}, Uid("u")}, 1500ms};
  api.access->evict(eviction, {});
  EXPECT_EQ(api.line(0), "POST /api/v1/namespaces/s/pods/p/eviction");
  expect_fields(api.request(0).body,
                "apiVersion: policy/v1, kind: Eviction, metadata: {namespace: s, name: p}, "
                "deleteOptions: {gracePeriodSeconds: 2, preconditions: {uid: u}}");
  EXPECT_NE(failure_of([&] { api.access->evict(eviction, {}); }).find("more than one PodDisruptionBudget"),
            std::string::npos);
  EXPECT_THROW(api.access->evict(eviction, {.check = [] { throw std::range_error("too late"); }}), std::range_error);
  EXPECT_EQ(api.server.received().size(), 2U);
}

TEST(ClusterAccess, CreatesAndUpdatesTheStatus) {
  const ScriptedAccess api(
      {Answer{404, "{}"}, Answer{201, "{}"},
       answer_with("metadata: {resourceVersion: '3', labels: {a: b}, annotations: {c: d}}, data: {old: x}")});
  const WriteStatus status{{{"status", "\"fine\"\n"}}, "now"};
  const std::string ours = "cluster-autoscaler.kubernetes.io/last-updated: now";
  api.access->write_status(status, {});
  EXPECT_EQ(api.line(1), "POST /api/v1/namespaces/kube-system/configmaps");
  expect_fields(api.request(1).body, "metadata: {name: cluster-autoscaler-status, annotations: {" + ours + "}}");
  api.access->write_status(status, {});
  EXPECT_EQ(api.line(3), "PUT /api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status");
  EXPECT_EQ(api.request(3).body, json_of("metadata: {resourceVersion: '3', labels: {a: b}, annotations: {c: d, " +
                                         ours + R"(}}, data: {status: "\"fine\"\n"})"));
}

TEST(ClusterAccess, ReadsAnObjectAgainIfItChangesUnderAStatusWrite) {
  const auto version = [](const std::string& number) {
    return answer_with("metadata: {uid: u, resourceVersion: '" + number + "'}");
  };
  const ScriptedAccess api({version("1"), answer_with("message: changed", 409), version("2")});
  api.access->write_object_status({Source::CapacityQuotas, {"", "q"}, Uid("u")}, {});
  EXPECT_EQ(api.line(3), "PATCH /apis/autoscaling.x-k8s.io/v1alpha1/capacityquotas/q/status");
  expect_fields(R"({"patch":)" + api.request(3).body + "}",
                "patch: [{path: /metadata/resourceVersion, value: '2'}, {}]");

  EXPECT_THROW(api.access->write_object_status({Source::Nodes, {"", "n1"}, Uid("u")}, {}), CallError);
  EXPECT_THROW(api.access->copy_pod_template({.source = Source::SavedState}, {}), CallError);
  EXPECT_EQ(api.server.received().size(), 4U);
}

TEST(ClusterAccess, WritesEventsAsUpstreamDoes) {
  const ScriptedAccess api({Answer{201, "{}"}});
  const WriteEvent event{"Node", {"", "-A.b_c-"}, Uid("u"), true, "ScaleDownFailed", "why", Time(60s)};
  api.access->write_event(event, {});
  api.access->write_event(event, {});
  EXPECT_EQ(api.line(0), "POST /api/v1/namespaces/default/events");
  expect_fields(
      api.request(0).body,
      "involvedObject: {kind: Node, namespace: '', name: -A.b_c-, uid: u}, type: Warning, message: why, count: 1, "
      "reason: ScaleDownFailed, source: {component: cluster-autoscaler}, lastTimestamp: '1970-01-01T00:01:00Z'");
  EXPECT_NE(api.request(0).body.find(R"("metadata":{"name":"b-c.)"), std::string::npos);
  EXPECT_NE(api.request(0).body, api.request(1).body) << "each needs a name of its own";
  api.access->write_event({"ResourceClaim", {"s", "c"}}, {});
  expect_fields(api.request(2).body, "involvedObject: {apiVersion: resource.k8s.io/v1, kind: ResourceClaim}");
}

}  // namespace
}  // namespace nodetide::kubernetes
