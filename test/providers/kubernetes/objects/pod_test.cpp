#include <gtest/gtest.h>

#include "messages/model/text.hpp"
#include "providers/kubernetes/decode.hpp"
#include "providers/kubernetes/decoder.hpp"
#include "providers/kubernetes/splitter.hpp"
#include "test/providers/kubernetes/objects/manifests.hpp"

namespace nodetide::kubernetes {
namespace {

using test::expect_decoded;
using test::json_of;

std::string annotated(const std::string& key, const std::string& value) {
  return "metadata: {annotations: {cluster-autoscaler.kubernetes.io/" + key + ": '" + value + "'}}";
}

std::string required(const std::string& kind, const std::string& rules) {
  return "affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: " + rules + "}}";
}

Shared<PodShape> shape_from(Decoder& decoder, const std::string& manifest) {
  const std::string json = json_of(manifest) + std::string(json_padding, ' ');
  const Decoded decoded = decoder.decode(std::string_view(json).substr(0, json.size() - json_padding));
  return decoded.object ? std::get<Shared<Pod>>(*decoded.object)->shape : Shared<PodShape>();
}

TEST(PodDecoding, ChargesWhatTheSchedulerCharges) {
  const std::string resizing = "spec: {containers: [{name: a, resources: {requests: {cpu: 4, memory: 10}}}]}, ";
  const std::string granted =
      "containerStatuses: [{name: a, allocatedResources: {cpu: 2}, "
      "resources: {requests: {cpu: 1, memory: 20}}}]";
  expect_decoded(
      Source::Pods,
      {
          {"nothing", "spec: {containers: [{name: a}]}",
           "requests: {millicores: 0, memory_bytes: 0, pods: 1, other: []}"},
          {"the sum is rounded once",
           "spec: {containers: [{resources: {requests: {cpu: 500u, memory: 0.5}}}, "
           "{resources: {requests: {cpu: 500u, memory: 500m, ephemeral-storage: 1Ki}}}]}",
           "requests: {millicores: 1, memory_bytes: 1, storage_bytes: 1024}"},
          {"an init container counts with the sidecars before it only",
           "spec: {containers: [{resources: {requests: {cpu: 1, memory: 100}}}], initContainers: ["
           "{restartPolicy: Always, resources: {requests: {cpu: 1, memory: 1}}}, {resources: {requests: {cpu: 8, "
           "memory: 5}}},"
           "{restartPolicy: Always, resources: {requests: {cpu: 2, memory: 2}}}]}",
           "requests: {millicores: 9000, memory_bytes: 103}"},
          {"pod-level requests replace only what they may name, and overhead is added",
           "spec: {overhead: {cpu: 100m}, resources: {requests: {cpu: 3, ephemeral-storage: 9}}, "
           "containers: [{resources: {requests: {cpu: 1, memory: 7, ephemeral-storage: 2}}}]}",
           "requests: {millicores: 3100, memory_bytes: 7, storage_bytes: 2}"},
          {"pod-level limits fill in for what no container requests",
           "spec: {resources: {limits: {cpu: 3, memory: 50, hugepages-2Mi: 8}}, "
           "containers: [{resources: {requests: {cpu: 1, hugepages-2Mi: 4}}}]}",
           "requests: {millicores: 1000, memory_bytes: 50, other: [[hugepages-2Mi, 8]]}"},
          {"limits fill in for missing requests, but not for a zero",
           "spec: {containers: [{resources: {requests: {cpu: '0'}, limits: {cpu: 2, nvidia.com/gpu: 1}}}]}",
           "requests: {millicores: 0, other: [[nvidia.com/gpu, 1]]}"},
          {"resources that the scheduler does not check",
           "spec: {containers: [{resources: {requests: {pods: 5, storage: 1, cloud-tpus.google.com/v3: 8, "
           "attachable-volumes-x: 2}}}]}",
           "requests: {pods: 1, other: [[attachable-volumes-x, 2]]}"},
          {"a resize takes the largest", resizing + "status: {" + granted + "}",
           "requests: {millicores: 4000, memory_bytes: 20}"},
          {"an infeasible resize leaves the spec out",
           resizing + "status: {conditions: [{type: PodResizePending, reason: Infeasible}], " + granted + "}",
           "requests: {millicores: 2000}"},
          {"so does its older form", resizing + "status: {resize: Infeasible, " + granted + "}",
           "requests: {millicores: 2000}"},
          {"a status with no resources is ignored",
           resizing + "status: {resize: Infeasible, containerStatuses: [{name: a, allocatedResources: {cpu: 9}}]}",
           "requests: {millicores: 4000}"},
          {"a pod-level resize", "spec: {resources: {requests: {cpu: 1}}}, status: {resources: {requests: {cpu: 2}}}",
           "requests: {millicores: 2000}"},
      });
}

TEST(PodDecoding, ReadsWhereThePodMayRun) {
  expect_decoded(
      Source::Pods,
      {
          {"host ports of app containers and sidecars",
           "spec: {containers: [{ports: [{containerPort: 1}, {hostPort: 80, hostIP: 10.0.0.1, protocol: UDP}]}], "
           "initContainers: [{ports: [{hostPort: 81}]}, {restartPolicy: Always, ports: [{hostPort: 82, hostIP: ''}]}]}",
           "host_ports: [{port: 80, ip: 10.0.0.1, protocol: UDP}, {port: 82, ip: 0.0.0.0, protocol: TCP}]"},
          {"the host's network", "spec: {hostNetwork: true, containers: [{ports: [{containerPort: 53}]}]}",
           "host_ports: [{port: 53}]"},
          {"selectors and tolerations",
           "spec: {nodeSelector: {b: '2', a: '1'}, tolerations: [{operator: Exists}, {key: k, value: v, effect: "
           "NoExecute}]}",
           "node_selector: [[a, '1'], [b, '2']], doubt: '', "
           "tolerations: [{key: '', op: Exists, effect: ~}, {key: k, op: Equal, value: v, effect: NoExecute}]"},
          {"node affinity",
           "spec: {" +
               required("nodeAffinity",
                        "{nodeSelectorTerms: [{matchExpressions: [{key: k, operator: Gt, values: ['3']}]}, "
                        "{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]}") +
               "}",
           "node_affinity: {terms: [{labels: [{key: k, op: Gt, values: ['3']}]}, {fields: [{values: [n1]}]}]}, doubt: "
           "''"},
          {"preferences are no rules",
           "spec: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}}, "
           "topologySpreadConstraints: [{whenUnsatisfiable: ScheduleAnyway}]}",
           "node_affinity: ~, spread: []"},
          {"null and empty selectors differ, and a pod's terms are not merged again",
           "metadata: {labels: {a: b}}, spec: {" +
               required("podAntiAffinity",
                        "[{topologyKey: z, labelSelector: ~, namespaces: [s]}, "
                        "{labelSelector: {}, namespaceSelector: {}, matchLabelKeys: [a]}]") +
               "}",
           "affinity: [], anti_affinity: [{topology_key: z, selector: ~, spaces: [s], space_selector: ~}, "
           "{selector: {requirements: []}, space_selector: {requirements: []}}]"},
          {"spread merges label keys once",
           "metadata: {labels: {hash: h, rev: r}}, spec: {topologySpreadConstraints: [{whenUnsatisfiable: "
           "DoNotSchedule, "
           "topologyKey: z, maxSkew: 2, minDomains: 3, nodeAffinityPolicy: Ignore, nodeTaintsPolicy: Honor, "
           "matchLabelKeys: [hash, rev, lacking], labelSelector: {matchLabels: {app: w}, "
           "matchExpressions: [{key: hash, operator: In, values: [h]}]}}, {matchLabelKeys: [hash]}]}",
           "spread: [{topology_key: z, max_skew: 2, min_domains: 3, honor_affinity: false, honor_taints: true, "
           "selector: {requirements: [{key: app}, {key: hash}, {key: rev, op: In, values: [r]}]}}, "
           "{selector: ~, honor_affinity: true, honor_taints: false}]"},
          {"claims and disks",
           "spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: data}}, {name: b, ephemeral: {}}, "
           "{name: c, gcePersistentDisk: {pdName: pd, readOnly: true}}, {name: d, rbd: {image: i}}]}",
           "claims: [{name: data, ephemeral: false}, {name: x-b, ephemeral: true}], local_volume: '', "
           "disks: [{kind: GcePd, id: pd, read_only: true}, {kind: Rbd, id: rbd/i, read_only: false}]"},
          {"priority", "spec: {priority: -20, preemptionPolicy: Never, schedulerName: other}",
           "priority: -20, may_preempt: false, scheduler: other"},
      });
}

TEST(PodDecoding, ReadsWhatBearsOnADrain) {
  const auto owned = [](const std::string& api, const std::string& kind) {
    return "metadata: {ownerReferences: [{kind: Job, name: bystander}, {apiVersion: " + api + ", kind: " + kind +
           ", name: o, controller: true}]}";
  };
  const std::string volumes =
      ", spec: {volumes: [{name: m, emptyDir: {medium: Memory}}, {name: s, secret: {}}, "
      "{name: a, emptyDir: {}}, {name: b, hostPath: {path: /}}]}";
  expect_decoded(
      Source::Pods,
      {
          {"a bare pod", "", "owner: {kind: None}, space: default, grace: 30s, safe_to_evict: Unset, evict_daemon: ~"},
          {"a controller", owned("apps/v1", "ReplicaSet"), "owner: {kind: ReplicaSet, name: o}, daemon: false"},
          {"a core controller", owned("v1", "ReplicationController"), "owner: {kind: ReplicationController}"},
          {"a namesake of another group", owned("apps.example.com/v1", "StatefulSet"), "owner: {kind: Other, name: o}"},
          {"a daemon", owned("apps/v1", "DaemonSet"), "owner: {kind: DaemonSet}, daemon: true"},
          {"a daemon by annotation", annotated("daemonset-pod", "true "), "daemon: true"},
          {"safe", annotated("safe-to-evict", " true"), "safe_to_evict: 'Yes', doubt: ''"},
          {"not safe", annotated("safe-to-evict", "false "), "safe_to_evict: 'No'"},
          {"on completion", annotated("safe-to-evict", "on-completion"), "safe_to_evict: OnCompletion"},
          {"unclear", annotated("safe-to-evict", "False"), "safe_to_evict: Unclear, doubt: ''"},
          {"empty", annotated("safe-to-evict", ""), "safe_to_evict: Unclear, doubt: ''"},
          {"daemon eviction", annotated("enable-ds-eviction", "no"), "evict_daemon: false"},
          {"a delay", annotated("pod-scale-up-delay", " 90s"), "scale_up_delay: 1m30s"},
          {"a malformed delay", annotated("pod-scale-up-delay", "soon"), "scale_up_delay: 0s, doubt: ''"},
          {"a deletion cost", "metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: '-5'}}",
           "deletion_cost: -5"},
          {"a malformed cost", "metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: high}}",
           "deletion_cost: 0, doubt: ''"},
          {"local storage", "metadata: {}" + volumes, "local_volume: a"},
          {"some exempt", annotated("safe-to-evict-local-volumes", "a") + volumes, "local_volume: b"},
          {"all exempt", annotated("safe-to-evict-local-volumes", " b , a,") + volumes, "local_volume: ''"},
          {"an absurd grace", "spec: {terminationGracePeriodSeconds: 9000000000000000000}", "grace: 87600h"},
      });
}

TEST(PodDecoding, ReadsDoNotDisruptAsKarpenterDoes) {
  const auto started = [](const std::string& value) {
    return "metadata: {annotations: {karpenter.sh/do-not-disrupt: '" + value +
           "'}}, status: {startTime: '2026-01-02T03:04:05Z'}";
  };
  std::vector<test::DecodeCase> cases{
      {"for good", started("true"), "do_not_disrupt: 0s, start_time: ~"},
      {"for a while", started("1h30m"), "do_not_disrupt: 1h30m, start_time: '2026-01-02T03:04:05Z'"},
      {"not started", "metadata: {annotations: {karpenter.sh/do-not-disrupt: 5m}}",
       "do_not_disrupt: 5m, start_time: ~"}};
  for (const std::string value : {"false", "True", " true", "", "0", "0s", "-5m", "30", "1d"}) {
    cases.push_back({value, started(value), "do_not_disrupt: ~, start_time: ~, doubt: ''"});
  }
  expect_decoded(Source::Pods, cases);
}

TEST(PodDecoding, InfersTheFeaturesThatItsNodeMustDeclare) {
  const std::string rules = "[{restartPolicyRules: [{action: RestartAllContainers}, {action: Restart}]}]";
  expect_decoded(Source::Pods,
                 {
                     {"none", "spec: {hostUsers: false, containers: [{restartPolicyRules: [{action: Restart}]}]}",
                      "required_features: []"},
                     {"the host's network alone", "spec: {hostNetwork: true}", "required_features: []"},
                     {"a container", "spec: {containers: " + rules + "}",
                      "required_features: [RestartAllContainersOnContainerExits]"},
                     {"both", "spec: {hostNetwork: true, hostUsers: false, initContainers: " + rules + "}",
                      "required_features: [RestartAllContainersOnContainerExits, UserNamespacesHostNetworkSupport]"},
                 });
}

TEST(PodDecoding, FollowsThePodsLife) {
  const auto verdict = [](const std::string& reason) {
    return "status: {phase: Pending, nominatedNodeName: n2, conditions: [{type: PodScheduled, status: 'False', "
           "reason: '" +
           reason + "'}]}";
  };
  expect_decoded(
      Source::Pods,
      {
          {"new", "metadata: {uid: u, creationTimestamp: '2026-01-02T03:04:05Z'}",
           "uid: u, created: '2026-01-02T03:04:05Z', scheduling: Unseen, started: false, deleted: ~"},
          {"unschedulable", verdict("Unschedulable"), "scheduling: Unschedulable, nominated: n2, started: false"},
          {"no reason", verdict(""), "scheduling: Unseen"},
          {"another verdict", verdict("SchedulerError"), "scheduling: Unseen"},
          {"its gates have been lifted", verdict("SchedulingGated"), "scheduling: Unseen"},
          {"gated", "spec: {schedulingGates: [{name: g}]}, " + verdict("SchedulingGated"), "scheduling: Gated"},
          {"bound", "spec: {nodeName: n1}, " + verdict("Unschedulable"), "scheduling: Bound, node: n1, nominated: ''"},
          {"terminating",
           "metadata: {deletionTimestamp: '2026-01-02T03:04:05Z'}, "
           "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}",
           "deleted: '2026-01-02T03:04:05Z', started: true, ready: true"},
          {"succeeded", "status: {phase: Succeeded}", "ignored: true"},
          {"failed", "status: {phase: Failed}", "ignored: true"},
      });
}

TEST(PodDecoding, FlagsWhatIsUnsupportedAndKeepsTheRest) {
  const std::vector<std::pair<std::string, std::string>> doubts{
      {"resourceClaims: [{name: gpu}]", "spec.resourceClaims is not naming either a claim or a template"},
      {"resourceClaims: []", ""},
      {"aFutureField: {a: [1]}", ""},
      {"tolerations: [{operator: Like}]", "spec.tolerations is not using a known operator"},
      {"tolerations: [{effect: NoAdmit}]", "spec.tolerations is not using a known effect"},
      {"topologySpreadConstraints: [{whenUnsatisfiable: Maybe}]",
       "spec.topologySpreadConstraints.whenUnsatisfiable is not ScheduleAnyway or DoNotSchedule"},
      {"topologySpreadConstraints: [{labelSelector: {matchExpressions: [{operator: Gt}]}}]",
       R"(spec.topologySpreadConstraints.labelSelector.matchExpressions is not using a known operator: "Gt")"},
      {"overhead: {cpu: lots}", "spec.overhead.cpu is not a quantity such as 500m or 2Gi"},
      {"priority: 3000000000", "spec.priority is not a 32-bit number"},
      {"priority: 1.5", "spec.priority is not a whole number"},
      {"hostNetwork: [{a: 1}]", "spec.hostNetwork is not true or false"},
      {"volumes: {a: [1]}", "spec.volumes is not a list"},
      {"nodeSelector: {a: {b: c}}", "spec.nodeSelector.a is not a string"},
  };
  std::vector<test::DecodeCase> cases;
  cases.reserve(doubts.size());
  for (const auto& [field, unsupported] : doubts) {
    cases.push_back({field, "spec: {nodeName: n1, containers: [{resources: {requests: {cpu: 1}}}], " + field + "}",
                     "name: x, node: n1, requests: {millicores: 1000}, doubt: '" + unsupported + "'"});
  }
  expect_decoded(Source::Pods, cases);
}

TEST(PodDecoding, RefusesWhatIsNoObjectWithAName) {
  for (const char* json : {"", "[]", "{}", R"({"metadata":{"name":7}})", R"({"metadata":{"name":"a"},"spec":{})",
                           R"({"metadata":{"name":"a"}} {})", R"({"metadata":{"name":"a"},"spec":{"nodeName" "n"}})"}) {
    EXPECT_THROW(decode_object(Source::Pods, json), InputError) << json;
  }
}

TEST(PodDecoding, ReadsEscapesAndPassesOverManagedFields) {
  const std::string json =
      R"({"metadata":{"n\u0061me":"p","annotations":{"a":",\"managedFields\":["},"managedFields":[{"k:{\"]\"}":{}}],)"
      R"("labels":{"a-longer-key":"tw\u006f \"words\""}},"spec":{"nodeName":"n"}})";
  const Observed observed = decode_object(Source::Pods, json).value_or(Observed{});
  ASSERT_EQ(observed.name.name, "p");
  const Pod& pod = *std::get<Shared<Pod>>(observed.object);
  EXPECT_EQ(pod.shape->labels, (Labels{{"a-longer-key", R"(two "words")"}}));
  EXPECT_EQ(pod.node.value, "n");
}

TEST(PodDecoding, PodsOfOneWorkloadShareAShape) {
  Decoder decoder(Source::Pods);
  const auto pod = [&](const std::string& metadata, const std::string& node, bool bound) {
    const std::string pin =
        "{nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [" + node + "]}]}]}";
    return shape_from(decoder, "metadata: {name: on-" + node + ", " + metadata + "}, spec: {nodeName: '" +
                                   (bound ? node : "") + "', containers: [{env: [{name: N, value: " + node + "}]}], " +
                                   required("nodeAffinity", pin) + "}");
  };
  const std::string daemon = "ownerReferences: [{kind: DaemonSet, name: d, controller: true}]";
  const auto mirror = [](const std::string& node) {
    return "annotations: {kubernetes.io/config.mirror: " + node + "}, ownerReferences: [{kind: Node, name: " + node +
           ", controller: true}]";
  };
  const Shared<PodShape> first = pod(daemon, "a", true);
  EXPECT_EQ(first.get(), pod(daemon, "b", true).get());
  EXPECT_FALSE(first->node_affinity);
  EXPECT_EQ(first->digest, seal(*first)->digest);
  EXPECT_TRUE(pod(daemon, "c", false)->node_affinity) << "a pending daemon fits its own node only";
  EXPECT_TRUE(pod("uid: u", "d", true)->node_affinity) << "a pinned pod must not seem movable";
  EXPECT_EQ(pod(mirror("a"), "a", true).get(), pod(mirror("b"), "b", true).get());
  EXPECT_TRUE(pod(mirror("a"), "a", true)->mirror);

  for (int index = 0; index < 500; ++index) pod("uid: u", "n" + std::to_string(index), true);
  EXPECT_LT(decoder.shapes_held(), 100U);
  EXPECT_EQ(first.get(), pod(daemon, "e", true).get());
}

TEST(PodDecoding, MakesOfATemplateWhatTheApiServerWould) {
  const std::string json = json_of(
      "metadata: {labels: {hash: h, team: t}}, spec: {containers: [{resources: {limits: {cpu: 2}}}], " +
      required("podAffinity", "[{labelSelector: {}, matchLabelKeys: [hash, lacking], mismatchLabelKeys: [team]}]") +
      "}");
  const PodShape shape = decode_template(json, "shop", {OwnerKind::Job, "report"});
  EXPECT_EQ(shape.namespace_name, "shop");
  EXPECT_EQ(shape.owner.name, "report");
  EXPECT_EQ(shape.requests.millicores, 2000);
  EXPECT_TRUE(shape.tolerations.empty());
  const LabelSelector merged{{{"hash", Operator::In, {"h"}}, {"team", Operator::NotIn, {"t"}}}};
  EXPECT_TRUE(shape.affinity.at(0).selector == merged);
  EXPECT_THROW(decode_template(json_of("spec: {overhead: {cpu: lots}}"), "shop", {}), InputError);
}

}  // namespace
}  // namespace nodetide::kubernetes
