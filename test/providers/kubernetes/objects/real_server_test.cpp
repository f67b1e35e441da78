#include <gtest/gtest.h>

#include <future>
#include <map>

#include "actors/watch/watch_actor.hpp"
#include "providers/kubernetes/cluster.hpp"
#include "providers/kubernetes/decode.hpp"
#include "providers/kubernetes/paths.hpp"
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

// What upstream's chart adds for buffers and requests, and the same for quotas.
void allow_capacity(test::ControlPlane& plane) {
  const std::string rbac = "/apis/rbac.authorization.k8s.io/v1/";
  plane.create(rbac + "clusterroles", manifest_of(R"(metadata: {name: capacity}, rules: [
      {apiGroups: [''], resources: [podtemplates], verbs: [get, list, watch, create, patch]},
      {apiGroups: [autoscaling.x-k8s.io], resources: [capacitybuffers, provisioningrequests, capacityquotas],
       verbs: [get, list, watch]},
      {apiGroups: [autoscaling.x-k8s.io], verbs: [patch],
       resources: [capacitybuffers/status, provisioningrequests/status, capacityquotas/status]}])"));
  plane.create(rbac + "clusterrolebindings",
               manifest_of("metadata: {name: capacity}, roleRef: {kind: ClusterRole, name: capacity}, "
                           "subjects: [{kind: Group, name: workload}]"));
}

std::string collection_of(Source source) {
  const ApiResource& resource = traits_of(source).resource;
  return collection_path(resource.api, resource.namespaced ? "default" : "", resource.plural);
}

// Defines the kind, with a status that drops unknown fields and checks the others, and creates the object "x".
Uid install_with_object(test::ControlPlane& plane, Source source) {
  const ApiResource& resource = traits_of(source).resource;
  Json definition = manifest_of(R"(spec: {group: autoscaling.x-k8s.io, versions: [{served: true, storage: true,
      subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {status: {type: object, properties: {
        replicas: {type: integer}, podTemplateGeneration: {type: integer}, provisioningStrategy: {type: string},
        podTemplateRef: {type: object, required: [name], properties: {name: {type: string, minLength: 1}}},
        used: {type: object, required: [resources], x-kubernetes-preserve-unknown-fields: true},
        conditions: {type: array, items: {type: object, required: [type, status, reason, message, lastTransitionTime],
          x-kubernetes-preserve-unknown-fields: true,
          properties: {lastTransitionTime: {type: string, format: date-time}}}}}}}}}}]})");
  definition["metadata"]["name"] = std::string(resource.plural) + ".autoscaling.x-k8s.io";
  definition["spec"]["names"] = {{"kind", resource.kind}, {"plural", resource.plural}};
  definition["spec"]["scope"] = resource.namespaced ? "Namespaced" : "Cluster";
  definition["spec"]["versions"][0]["name"] = resource.api.substr(resource.api.rfind('/') + 1);
  plane.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition);
  EXPECT_TRUE(test::eventually([&] { return plane.find(collection_of(source)).has_value(); }));
  const Json object{{"apiVersion", api_version_of(source)}, {"kind", resource.kind}, {"metadata", {{"name", "x"}}}};
  return Uid(plane.create(collection_of(source), object).at("metadata").at("uid").get<std::string>());
}

template <class T>
T read_back(test::ControlPlane& plane, Source source, const std::string& name = "x") {
  const auto observed = decode_object(source, dump_json(plane.get(collection_of(source) + "/" + name)));
  return observed ? *std::get<Shared<T>>(observed->object) : T{};
}

// The core writes again whatever does not read back equal.
void check_statuses(test::ControlPlane& plane, ClusterAccess& access, std::map<Source, Uid>& uids) {
  StatusConditions conditions;
  set_condition(conditions, "Zulu", true, "Fine", "\"quoted\"\n", Time(1767323045s) + 123ms);
  set_condition(conditions, "Alpha", false, "Waiting", "", Time(1767323046s));

  WriteObjectStatus buffer{Source::CapacityBuffers, {"default", "x"}, uids[Source::CapacityBuffers], conditions};
  for (const BufferStatus& status : {BufferStatus{"t", 2, 0, "s"}, BufferStatus{.strategy = "s"}}) {
    buffer.buffer = status;
    access.write_object_status(buffer, {});
    const auto read = read_back<CapacityBuffer>(plane, buffer.source);
    EXPECT_TRUE(read.status == status && read.conditions == conditions && !read.problem);
  }

  WriteObjectStatus quota{Source::CapacityQuotas, {"", "x"}, uids[Source::CapacityQuotas], conditions};
  for (const auto& used : std::vector<FlatMap<std::string, std::int64_t>>{
           {{"cpu", 1500}, {"memory", std::int64_t{3} << 30U}, {"a.io/b.cpu", 2}}, {{"nodes", 0}}, {}}) {
    quota.used = used;
    access.write_object_status(quota, {});
    EXPECT_EQ(read_back<CapacityQuota>(plane, quota.source).used, used);
  }

  WriteObjectStatus request{Source::ProvisioningRequests, {"default", "x"}, Uid("another"), conditions};
  EXPECT_TRUE(test::failure_of([&] { access.write_object_status(request, {}); }).starts_with("NotFound"));
  const std::string path = collection_of(request.source) + "/x/status";
  const Json theirs = manifest_of(
      "type: Theirs, status: 'True', reason: R, message: m, observedGeneration: 1, "
      "lastTransitionTime: '2026-01-02T03:04:05Z'");
  plane.merge(path, {{"status", {{"conditions", Json::array({theirs})}}}});
  request.uid = uids[request.source];
  access.write_object_status(request, {});
  request.conditions = read_back<ProvisioningRequest>(plane, request.source).conditions;
  EXPECT_EQ(request.conditions.size(), 3U);
  set_condition(request.conditions, "Alpha", true, "Done", "at last", Time(1767323047s));
  access.write_object_status(request, {});
  EXPECT_TRUE(read_back<ProvisioningRequest>(plane, request.source).conditions == request.conditions);
  EXPECT_EQ(plane.get(path).at("/status/conditions/0"_json_pointer), theirs);
}

void check_pod_template(test::ControlPlane& plane, ClusterAccess& access, const Uid& buffer) {
  CopyPodTemplate copy{{"default", "x"}, buffer, "copy", Source::Pods, "p", "first"};
  const auto read = [&] { return read_back<PodTemplate>(plane, Source::PodTemplates, "copy"); };
  access.copy_pod_template(copy, {});
  EXPECT_EQ(read().copied_from, "first");
  EXPECT_EQ(read().shape->requests.millicores, 250);
  test::expect_fields(
      dump_json(plane.get(collection_of(Source::PodTemplates) + "/copy")),
      "template: {spec: {nodeName: absent}}, metadata: {ownerReferences: [{kind: CapacityBuffer, "
      "apiVersion: autoscaling.x-k8s.io/v1beta1, name: x, controller: true, blockOwnerDeletion: absent}]}");

  plane.create(collection_of(Source::StatefulSets), manifest_of(R"(metadata: {name: db}, spec: {
      selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i,
        resources: {limits: {cpu: 2}}, volumeMounts: [{name: data, mountPath: /data}]}]}},
      volumeClaimTemplates: [{metadata: {name: data},
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]})"));
  copy = {copy.buffer, buffer, "copy", Source::StatefulSets, "db", "second"};
  access.copy_pod_template(copy, {});
  EXPECT_EQ(read().shape->requests.millicores, 2000);
  copy.uid = Uid("another");
  copy.mark = "third";
  EXPECT_THROW(access.copy_pod_template(copy, {}), CallError);
  EXPECT_EQ(read().copied_from, "second");
}

// The feed is running, and has found none of the three kinds.
void check_capacity(test::ControlPlane& plane, ClusterAccess& access, test::EventLog& log) {
  // The server holds each first object of a new kind for two seconds.
  std::map<Source, std::future<Uid>> installs;
  for (const Source source : {Source::CapacityBuffers, Source::ProvisioningRequests, Source::CapacityQuotas}) {
    EXPECT_EQ(log.of(source), "Live");
    installs[source] = std::async(std::launch::async, install_with_object, std::ref(plane), source);
  }
  std::map<Source, Uid> uids;
  for (auto& install : installs) {
    const Source source = install.first;
    uids[source] = install.second.get();
    EXPECT_TRUE(test::eventually([&] { return log.of(source).find("+x") != std::string::npos; })) << log.of(source);
  }
  check_statuses(plane, access, uids);
  check_pod_template(plane, access, uids[Source::CapacityBuffers]);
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
  allow_capacity(plane);
  Client client({.kubeconfig = plane.kubeconfig(test::User::Autoscaler)});
  const Settings settings{.scale_up = {.expanders = {Expander::Priority}},
                          .capacity = {.buffer_controller = true, .requests = true, .quotas = true}};
  test::EventLog log;
  const auto feed = make_cluster_feed(client, watch::actor_factory({.recheck = 100ms}), settings);
  feed->start(log);
  ASSERT_TRUE(test::eventually([&] { return log.all_live(); }));

  const auto access = make_cluster_access(client, settings);
  check_marks(plane, *access);
  check_capacity(plane, *access, log);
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
