#include <gtest/gtest.h>

#include "messages/model/text.hpp"
#include "providers/kubernetes/decode.hpp"
#include "providers/kubernetes/marks.hpp"
#include "providers/kubernetes/priorities.hpp"
#include "test/providers/kubernetes/objects/manifests.hpp"

namespace nodetide::kubernetes {
namespace {

using test::expect_decoded;

// Nodes in the field carry exactly these. Never edit them: add a sample for each new version.
constexpr std::string_view idle_version_1 = R"({"version":1,"since":"2026-01-02T03:04:05Z"})";
constexpr std::string_view removal_version_1 =
    R"({"version":1,"id":"18446744073709551615","group":"MachineDeployment/a/b","machine":"a/m","cordoned":true})";
constexpr std::string_view removal_in_move_version_1 =
    R"({"version":1,"id":"42","group":"big","machine":"m","cordoned":false,"move":{"id":"7","cause":"Consolidated",)"
    R"("began":"2026-01-02T03:04:05Z","additions":{"MachineDeployment/a/b":2,"small":1}}})";
constexpr std::string_view removal_of_two_nodes_version_1 =
    R"({"version":1,"id":"42","group":"big","machine":"m","cordoned":false,"move":{"id":"7","cause":"Consolidated",)"
    R"("began":"2026-01-02T03:04:05Z","additions":{},"nodes":["a","b"]}})";

std::string node_annotated(std::string_view key, std::string_view value) {
  return "metadata: {annotations: {" + std::string(key) + ": '" + std::string(value) + "'}}";
}

TEST(NodeDecoding, ReadsWhatANodeOffers) {
  expect_decoded(
      Source::Nodes,
      {
          {"everything",
           "metadata: {uid: u, labels: {a: b}, deletionTimestamp: '2026-01-02T03:04:05Z'}, "
           "spec: {providerID: 'test://x', unschedulable: true, taints: [{key: k, value: v, effect: NoExecute}]}, "
           "status: {capacity: {cpu: 4}, allocatable: {cpu: 3900m, pods: '110', hugepages-1Gi: '0', a.io/gpu: '2'}}",
           "name: x, uid: u, labels: [[a, b]], provider_id: 'test://x', deleting: true, marks: {cordoned: true}, "
           "taints: [{key: k, value: v, effect: NoExecute}], capacity: {millicores: 4000}, doubt: '', "
           "allocatable: {millicores: 3900, pods: 110, other: [[a.io/gpu, 2]]}"},
          {"capacity stands in", "status: {capacity: {cpu: 4}}", "allocatable: {millicores: 4000}"},
          {"an unknown effect", "spec: {providerID: p, taints: [{key: k, effect: NoAdmit}]}",
           "provider_id: p, taints: [{key: k, effect: NoSchedule}], doubt: spec.taints.effect is not a known effect"},
          {"opted out", node_annotated("cluster-autoscaler.kubernetes.io/scale-down-disabled", " True"),
           "scale_down_disabled: true"},
          {"not opted out", node_annotated("cluster-autoscaler.kubernetes.io/scale-down-disabled", "false"),
           "scale_down_disabled: false"},
          {"not to be disrupted", node_annotated("karpenter.sh/do-not-disrupt", "true"), "do_not_disrupt: true"},
          {"only pods take a duration", node_annotated("karpenter.sh/do-not-disrupt", "1h"), "do_not_disrupt: false"},
          {"features", "status: {declaredFeatures: [B, A]}", "declared_features: [A, B]"},
          {"an older kubelet", "", "declared_features: []"},
          {"delayed", node_annotated("delay-deletion.cluster-autoscaler.kubernetes.io/logs", ""),
           "deletion_delayed: true"},
      });
}

TEST(NodeDecoding, JudgesReadinessByConditionsAndBuiltInTaints) {
  const auto with = [](const std::string& status, const std::string& more = "", const std::string& taint = "other") {
    return "spec: {taints: [{key: " + taint + ", effect: NoSchedule}]}, status: {conditions: [{type: Ready, status: '" +
           status + "', lastTransitionTime: '2026-01-02T03:04:05Z'}, " + more + "]}";
  };
  expect_decoded(
      Source::Nodes,
      {
          {"no conditions", "", "ready: false, first_ready: ~"},
          {"ready", with("True", "{type: MemoryPressure, status: 'True'}, {type: DiskPressure, status: 'False'}"),
           "ready: true, first_ready: '2026-01-02T03:04:05Z'"},
          {"not ready", with("False"), "ready: false, first_ready: ~"},
          {"silent", with("Unknown"), "ready: false"},
          {"disk", with("True", "{type: DiskPressure, status: 'True'}"),
           "ready: false, first_ready: '2026-01-02T03:04:05Z'"},
          {"network", with("True", "{type: NetworkUnavailable, status: 'True'}"), "ready: false"},
          {"still tainted", with("True", "", "node.kubernetes.io/not-ready"), "ready: false"},
          {"disk taint", with("True", "", "node.kubernetes.io/disk-pressure"), "ready: false"},
          {"network taint", with("True", "", "node.kubernetes.io/network-unavailable"), "ready: false"},
          {"a startup taint", with("True", "", "startup-taint.cluster-autoscaler.kubernetes.io/x"), "ready: true"},
      });
}

TEST(NodeDecoding, ReadsMarks) {
  std::vector<test::DecodeCase> cases{
      {"idle", node_annotated(idle_annotation, idle_version_1), "marks: {idle_since: '2026-01-02T03:04:05Z'}"},
      {"removal", node_annotated(removal_annotation, removal_version_1),
       "marks: {intent: {group: MachineDeployment/a/b, machine: a/m, cordoned: true}}, doubt: ''"},
      {"taints",
       "spec: {taints: [{key: ToBeDeletedByClusterAutoscaler, value: '60', effect: NoSchedule}, "
       "{key: DeletionCandidateOfClusterAutoscaler, value: '99999999999999', effect: PreferNoSchedule}]}",
       "marks: {deletion_taint: '1970-01-01T00:01:00Z', candidate_taint: '1970-01-01T00:00:00Z'}"}};
  for (const char* text :
       {"", "{", "[1]", R"({"version":1})", R"({"version":1,"since":"noon","id":"1"})",
        R"({"version":1,"id":"-1","group":"g","machine":"m","cordoned":false})",
        R"({"version":2,"id":"1","group":"g","machine":"m","cordoned":false,"since":"2026-01-02T03:04:05Z"})"}) {
    cases.push_back({text, node_annotated(idle_annotation, text), "marks: {idle_since: ~}, doubt: ''"});
    cases.push_back({text, node_annotated(removal_annotation, text),
                     "marks: {intent: ~}, doubt: 'its annotation nodetide.io/removal is malformed or from a newer "
                     "release; upgrade, or remove it'"});
  }
  expect_decoded(Source::Nodes, cases);
}

TEST(NodeDecoding, WritesMarksThatReadBackExactly) {
  const Time since(1767323045s);
  RemovalIntent intent{RemovalId(UINT64_MAX), GroupId("MachineDeployment/a/b"), MachineId("a/m"), true};
  EXPECT_EQ(format_idle_mark(since), idle_version_1);
  EXPECT_EQ(format_removal_mark(intent), removal_version_1);
  EXPECT_EQ(parse_idle_mark(format_idle_mark(since + 1ns)), since + 1ns);
  intent.group.value = "\",\"cordoned\":false\n";
  EXPECT_TRUE(parse_removal_mark(format_removal_mark(intent)) == intent);
}

TEST(NodeDecoding, ARemovalMarkCarriesItsMove) {
  MoveIntent move{MoveId(7),
                  Cause::Consolidated,
                  Time(1767323045s),
                  {{GroupId("MachineDeployment/a/b"), 2}, {GroupId("small"), 1}}};
  RemovalIntent intent{RemovalId(42), GroupId("big"), MachineId("m"), false, move};
  EXPECT_EQ(format_removal_mark(intent), removal_in_move_version_1);
  EXPECT_TRUE(parse_removal_mark(removal_in_move_version_1) == intent);
  for (const auto& additions : std::vector<std::vector<GroupNodes>>{{}, {{GroupId("\":1,\"\n"), 3}}}) {
    move.additions = additions;
    intent.move = move;
    EXPECT_TRUE(parse_removal_mark(format_removal_mark(intent)) == intent);
  }
  move.additions.clear();
  move.nodes = {NodeName("a"), NodeName("b")};
  intent.move = move;
  EXPECT_EQ(format_removal_mark(intent), removal_of_two_nodes_version_1);
  EXPECT_TRUE(parse_removal_mark(removal_of_two_nodes_version_1) == intent);
  // The rest is enough to undo the removal.
  intent.move.reset();
  for (const auto& [good, bad] :
       {std::pair(R"("7")", R"("x")"), {":2,", ":0,"}, {":2,", ":99999,"}, {"Consolidated", "<b>"}}) {
    std::string text(removal_in_move_version_1);
    text.replace(text.find(good), std::string_view(good).size(), bad);
    EXPECT_TRUE(parse_removal_mark(text) == intent) << text;
  }
}

TEST(WorkloadDecoding, SaysWhyADeploymentCannotSurge) {
  const auto rolling = [](const std::string& limits) {
    return "spec: {strategy: {type: RollingUpdate, rollingUpdate: " + limits + "}}";
  };
  const auto condition = [](const std::string& fields) { return "status: {conditions: [{" + fields + "}]}"; };
  const std::string owner = "ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: d, controller: true}]";
  expect_decoded(Source::ReplicaSets,
                 {{"its Deployment", "metadata: {" + owner + "}", "deployment: d"}, {"none", "", "deployment: ''"}});
  expect_decoded(
      Source::Deployments,
      {
          {"defaults", "", "replicas: 1, cannot_surge: '', rolling: false, replaces: ''"},
          {"restarted", "spec: {replicas: 2, template: {metadata: {annotations: {nodetide.io/replaces-pod: u}}}}",
           "replicas: 2, replaces: u"},
          {"settled", "metadata: {generation: 2}, status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1}",
           "rolling: false"},
          {"not yet seen", "metadata: {generation: 2}, status: {observedGeneration: 1}", "rolling: true"},
          {"an old pod is left", "status: {replicas: 2, updatedReplicas: 1}", "rolling: true"},
          {"percentages round in its favour", rolling("{maxSurge: 1%, maxUnavailable: 99%}"), "cannot_surge: ''"},
          {"limits of the wrong type", rolling("[]"), "cannot_surge: ''"},
          {"no surge", rolling("{maxSurge: 0}"), "cannot_surge: its maxSurge is 0"},
          {"no surge in percent", rolling("{maxSurge: 0%}"), "cannot_surge: its maxSurge is 0"},
          {"unavailable", rolling("{maxUnavailable: 1}"),
           "cannot_surge: its maxUnavailable lets the old pod stop first"},
          {"all unavailable", rolling("{maxUnavailable: 100%}"),
           "cannot_surge: its maxUnavailable lets the old pod stop first"},
          {"Recreate", "spec: {strategy: {type: Recreate}}", "cannot_surge: its strategy is Recreate"},
          {"paused", "spec: {paused: true}", "cannot_surge: it is paused"},
          {"progressing", condition("type: Progressing, status: 'True'"), "cannot_surge: ''"},
          {"stuck", condition("type: Progressing, status: 'False'"), "cannot_surge: its rollout is stuck"},
          {"quota", condition("type: ReplicaFailure, status: 'True'"),
           "cannot_surge: 'its new pods are refused, perhaps by a quota'"},
          {"owned", "metadata: {" + owner + "}", "cannot_surge: 'an operator controls it, and would undo a restart'"},
          {"deleted", "metadata: {deletionTimestamp: '2026-01-02T03:04:05Z'}", "cannot_surge: it is being deleted"},
      });
}

TEST(WorkloadDecoding, ReadsEachKind) {
  expect_decoded(Source::Namespaces,
                 {{"labels", "metadata: {labels: {a: b}}",
                   "id: {space: '', name: x}, labels: [[a, b], [kubernetes.io/metadata.name, x]]"}});
  expect_decoded(Source::ReplicaSets, {{"replicas", "metadata: {namespace: s}, spec: {replicas: 0}",
                                        "kind: ReplicaSet, id: {space: s, name: x}, replicas: 0"}});
  expect_decoded(Source::ReplicationControllers, {{"one by default", "", "kind: ReplicationController, replicas: 1"}});
  expect_decoded(Source::StatefulSets,
                 {{"no count", "spec: {replicas: 3}", "kind: StatefulSet, replicas: ~, ordinals: 3"}});
  expect_decoded(Source::Jobs, {{"no count", "", "kind: Job, replicas: ~"}});
  expect_decoded(
      Source::DaemonSets,
      {
          {"the controller's additions",
           "metadata: {namespace: s}, spec: {template: {metadata: {labels: {a: b}}, spec: {hostNetwork: true, "
           "tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute}], "
           "containers: [{ports: [{containerPort: 9100}], resources: {limits: {cpu: 1}}}]}}}",
           "pinned: false, shape: {space: s, labels: [[a, b]], daemon: true, owner: {kind: DaemonSet, name: x}, "
           "requests: {millicores: 1000}, host_ports: [{port: 9100}], tolerations: [{key: "
           "node.kubernetes.io/unreachable}, "
           "{key: node.kubernetes.io/not-ready, op: Exists, effect: NoExecute}, {}, {}, {}, "
           "{key: node.kubernetes.io/unschedulable, effect: NoSchedule}, {key: "
           "node.kubernetes.io/network-unavailable}]}"},
          {"pinned", "spec: {template: {spec: {nodeName: n1}}}",
           "pinned: true, shape: {tolerations: [{}, {}, {}, {}, {}, {}]}"},
      });
  const std::string status =
      "status: {observedGeneration: 2, disruptionsAllowed: 1, currentHealthy: 4, "
      "desiredHealthy: 3, expectedPods: 5}";
  expect_decoded(
      Source::Budgets,
      {
          {"current",
           "metadata: {generation: 2}, spec: {selector: {}, unhealthyPodEvictionPolicy: AlwaysAllow}, " + status,
           "selector: {requirements: []}, allowed: 1, healthy: 4, desired: 3, expected: 5, always_evict_unready: true"},
          {"lagging", "metadata: {generation: 3}, " + status, "selector: ~, allowed: 0, always_evict_unready: false"},
      });
}

TEST(StorageDecoding, ReadsEachKind) {
  expect_decoded(
      Source::Claims,
      {
          {"bound",
           "metadata: {uid: u, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, spec: {volumeName: v, "
           "storageClassName: c, accessModes: [ReadWriteOncePod], volumeMode: Block, volumeAttributesClassName: fast, "
           "resources: {requests: {storage: 1Ki}}, selector: {matchLabels: {a: b}}}",
           "uid: u, bound: true, volume: v, storage_class: c, access_modes: [ReadWriteOncePod], block: true, bytes: "
           "1024, "
           "attributes_class: fast, unusable: false, selector: {requirements: [{key: a}]}"},
          {"binding",
           "metadata: {annotations: {volume.kubernetes.io/selected-node: n1, volume.beta.kubernetes.io/storage-class: "
           "old}}, "
           "spec: {volumeName: v, storageClassName: c}",
           "bound: false, selected_node: n1, storage_class: old"},
          {"lost", "status: {phase: Lost}", "unusable: true"},
          {"deleted", "metadata: {deletionTimestamp: '2026-01-02T03:04:05Z'}", "unusable: true"},
      });
  const std::string zoned =
      "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: "
      "[{key: failure-domain.beta.kubernetes.io/zone, operator: In, values: [a]}]}]}}";
  expect_decoded(Source::Volumes,
                 {
                     {"CSI",
                      "spec: {csi: {driver: d, volumeHandle: h}, capacity: {storage: 1k}, claimRef: {namespace: s, "
                      "name: c, uid: u}, " +
                          zoned + "}",
                      "driver: d, handle: h, bytes: 1000, claim: {space: s, name: c}, claim_uid: u, available: false, "
                      "node_affinity: {terms: [{labels: [{key: failure-domain.beta.kubernetes.io/zone}]}]}"},
                     {"migrated", "spec: {awsElasticBlockStore: {volumeID: 'aws://a/vol-1'}, " + zoned + "}",
                      "driver: ebs.csi.aws.com, handle: vol-1, node_affinity: {terms: [{labels: [{key: "
                      "topology.kubernetes.io/zone}]}]}"},
                     {"not attached", "metadata: {labels: {a: b}}, spec: {nfs: {path: /}}, status: {phase: Available}",
                      "driver: '', labels: [[a, b]], available: true, claim: ~, node_affinity: ~"},
                 });
  expect_decoded(Source::StorageClasses,
                 {
                     {"in-tree",
                      "provisioner: kubernetes.io/gce-pd, volumeBindingMode: WaitForFirstConsumer, "
                      "allowedTopologies: [{matchLabelExpressions: [{key: z, values: [a, b]}]}]",
                      "provisioner: pd.csi.storage.gke.io, waits_for_consumer: true, "
                      "allowed_topologies: [{requirements: [{key: z, op: In, values: [a, b]}]}]"},
                     {"plain", "provisioner: p", "provisioner: p, waits_for_consumer: false"},
                 });
  expect_decoded(Source::CsiNodes, {{"limits", "spec: {drivers: [{name: a, allocatable: {count: 0}}, {name: b}]}",
                                     "by_driver: [[a, 0]]"}});
  expect_decoded(Source::CsiDrivers, {{"capacity", "spec: {storageCapacity: true}", "tracks_capacity: true"}});
  expect_decoded(Source::StorageCapacities,
                 {
                     {"capacity", "storageClassName: c, capacity: 1k, nodeTopology: {}",
                      "storage_class: c, largest_bytes: 1000, nodes: {requirements: []}"},
                     {"largest volume", "capacity: 1k, maximumVolumeSize: 10", "largest_bytes: 10, nodes: ~"},
                 });
  expect_decoded(Source::VolumeAttachments,
                 {{"attached", "spec: {attacher: d, nodeName: n1, source: {persistentVolumeName: v}}",
                   "driver: d, node: n1, volume: v"}});
}

TEST(ConfigDecoding, ReadsBothConfigMaps) {
  expect_decoded(Source::SavedState,
                 {{"without the status", "metadata: {uid: u}, data: {status: s, a: b}", "uid: u, data: [[a, b]]"}});
  expect_decoded(Source::Priorities,
                 {{"highest first", R"(data: {priorities: "9: [a, 12]\r\n-5: [c] # last\r\n10:\r\n- .*"})",
                   "tiers: [{priority: 10, patterns: ['.*']}, {priority: 9, patterns: [a, '12']}, {priority: -5}]"}});
}

TEST(ConfigDecoding, SaysWhereAndWhyPrioritiesAreInvalid) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "priorities, line 1: expected priorities"},
      {"- a", "priorities, line 1: expected priorities"},
      {"1: [a]\nhigh: [b]", "priorities, line 2: the priority \"high\" is not a whole number"},
      {"1: [a]\n1: [b]", "priorities, line 2: the key \"1\" appears twice"},
      {"+1: [a]\n1: [b]", "priorities, line 2: the priority 1 appears twice"},
      {"1: .*", "priorities, line 1: expected a list"},
      {"1:\n  - a\n  - (b", "priorities, line 3: not a regular expression: missing )"},
      {"1:\n  - [a-z]", "priorities, line 2: a pattern must be text"},
      {"1:\n  - *spot*", "priorities, line 2: the referenced anchor"},
      {"1: [a]\n---\n2: [b]", "priorities, line 3: expected a single"},
  };
  for (const auto& [yaml, expected] : cases) {
    try {
      parse_priorities(yaml);
      ADD_FAILURE() << "accepted " << yaml;
    } catch (const InputError& error) {
      EXPECT_EQ(std::string(error.what()).substr(0, expected.size()), expected);
    }
  }
}

}  // namespace
}  // namespace nodetide::kubernetes
