#include <gtest/gtest.h>

#include "test/providers/kubernetes/objects/manifests.hpp"

namespace nodetide::kubernetes {
namespace {

using test::expect_decoded;

std::string list_of(int count, const std::string& element) {
  std::string list = "[";
  for (int made = 0; made < count; ++made) list += element + ",";
  return list + "]";
}

TEST(DeviceDecoding, ReadsSlices) {
  const auto with = [](const std::string& device) { return "spec: {driver: d.io, devices: [{" + device + "}]}"; };
  const auto gives = [](const std::string& device) { return "problem: '', devices: [{" + device + "}]"; };
  const std::string rack = "nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: Exists}]}]}";
  const std::string bad_amount =
      "problem: spec.devices.capacity.m.value is not an amount from 0 to 9P in whole thousandths";
  expect_decoded(
      Source::DeviceSlices,
      {
          {"one node's", "spec: {driver: d.io, nodeName: n1, pool: {name: p, generation: 3, resourceSliceCount: 2}}",
           "id: {space: '', name: x}, driver: d.io, pool: p, generation: 3, pool_slices: 2, "
           "reach: {node: n1, selector: ~}, problem: ''"},
          {"every node's", "spec: {allNodes: true}", "reach: {node: '', selector: ~}"},
          {"a rack's", "spec: {" + rack + "}", "reach: {node: '', selector: {terms: [{}]}}"},
          {"nobody's", "spec: {nodeName: '', allNodes: false}", "reach: {node: '', selector: {terms: []}}"},
          {"left to each device",
           "spec: {perDeviceNodeSelection: true, devices: [{nodeName: n1}, {allNodes: true}, {}]}",
           "devices: [{reach: {node: n1}}, {reach: {node: '', selector: ~}}, {reach: ~}]"},
          {"attributes",
           with("name: g, attributes: {a: {int: -4}, b: {bool: false}, c: {string: ''}, e.io/v: {version: 1.2.0}}"),
           gives("name: g, attributes: [[d.io/a, {kind: Int, text: '-4'}], [d.io/b, {kind: Bool, text: 'false'}], "
                 "[d.io/c, {kind: String, text: ''}], [e.io/v, {kind: Version, text: 1.2.0}]]")},
          {"shares",
           with("allowMultipleAllocations: true, capacity: {a: {value: 1Ki, requestPolicy: {default: 1, validValues: "
                "[1, 2]}}, "
                "b: {value: '9', requestPolicy: {validRange: {min: 500m, max: 8, step: 2}}}}"),
           gives("shareable: true, capacity: [[d.io/a, 1024000], [d.io/b, 9000]], policies: "
                 "[[d.io/a, {usual: 1000, values: [1000, 2000]}], [d.io/b, {usual: ~, min: 500, max: 8000, step: "
                 "2000}]]")},
          {"partitions",
           "spec: {sharedCounters: [{name: s, counters: {m: {value: 8}}}], "
           "devices: [{bindsToNode: true, consumesCounters: [{counterSet: s, counters: {m: {value: 2}}}]}]}",
           "counter_sets: [[s, [[m, 8000]]]], " + gives("binds_to_node: true, counters: [[s, [[m, 2000]]]]")},
          {"only two effects repel",
           with("taints: [{key: a, value: v, effect: NoExecute}, {key: b, effect: None}, {key: c, effect: Later}]"),
           gives("taints: [{key: a, value: v, effect: NoExecute}]")},
          {"a list attribute", with("attributes: {a: {ints: [1]}}"),
           "driver: d.io, problem: 'spec.devices.attributes.a is not an int, a bool, a string or a version'"},
          {"it takes from its node", with("nodeAllocatableResourceMappings: {cpu: {}}"),
           "problem: spec.devices.nodeAllocatableResourceMappings is not supported"},
          {"too much", with("capacity: {m: {value: 8Ei}}"), bad_amount},
          {"too fine", with("capacity: {m: {value: 1u}}"), bad_amount},
          {"negative", with("capacity: {m: {value: -1}}"), bad_amount + ", devices: [{capacity: [[d.io/m, 0]]}]"},
          {"full", "spec: {devices: " + list_of(128, "{}") + "}", "problem: ''"},
          {"overfull", "spec: {devices: " + list_of(129, "{}") + "}",
           "problem: spec.devices is not a list of at most 128, devices: " + list_of(128, "{}")},
      });
}

TEST(DeviceDecoding, ReadsClassesAndTemplates) {
  expect_decoded(
      Source::DeviceClasses,
      {{"everything",
        "metadata: {creationTimestamp: '2026-01-02T03:04:05Z'}, spec: {extendedResourceName: a.io/gpu, "
        "selectors: [{cel: {expression: 'true'}}], config: [{opaque: {parameters: {a: 1}}}]}",
        "selectors: ['true'], extended_resource: a.io/gpu, created: '2026-01-02T03:04:05Z', problem: ''"},
       {"another language", "spec: {selectors: [{wasm: {}}]}", "problem: spec.selectors is not a CEL selector"}});
  expect_decoded(
      Source::DeviceClaimTemplates,
      {{"a claim's spec",
        "metadata: {namespace: s}, spec: {metadata: {}, spec: {devices: {requests: [{exactly: {count: 2}}]}}}",
        "id: {space: s, name: x}, spec: {requests: [{alternatives: [{count: 2}]}]}, problem: ''"},
       {"none", "", "spec: {requests: []}, problem: ''"}});
}

TEST(DeviceDecoding, ReadsWhatAClaimAsksFor) {
  const auto devices = [](const std::string& keys) { return "spec: {devices: {" + keys + "}}"; };
  const auto exactly = [&](const std::string& keys) { return devices("requests: [{exactly: {" + keys + "}}]"); };
  const auto asks = [](const std::string& keys) {
    return "problem: '', spec: {requests: [{alternatives: [{" + keys + "}]}]}";
  };
  const std::string problem = "problem: spec.devices.";
  expect_decoded(
      Source::DeviceClaims,
      {
          {"defaults", exactly("deviceClassName: c"), asks("name: '', device_class: c, count: 1, admin: false")},
          {"everything",
           exactly("allocationMode: ExactCount, count: 3, adminAccess: true, selectors: [{cel: {expression: e}}], "
                   "capacity: {requests: {m: 2}}, tolerations: [{key: k, operator: Exists}, {key: i, effect: None}]"),
           asks("count: 3, admin: true, selectors: [e], capacity: [[m, 2000]], tolerations: [{key: k, op: Exists}]")},
          {"all", exactly("allocationMode: All"), asks("count: ~")},
          {"zero is the default", exactly("count: 0"), asks("count: 1")},
          {"billions", exactly("count: 5000000000"), asks("count: 5000000000")},
          {"as many as can be written", exactly("count: 9223372036854775807"), asks("count: 1099511627776")},
          {"alternatives", devices("requests: [{name: r, firstAvailable: [{name: a, count: 2}, {name: b}]}]"),
           "spec: {requests: [{name: r, alternatives: [{name: a, count: 2}, {name: b, count: 1}]}]}"},
          {"constraints",
           devices("constraints: [{requests: [r/a], matchAttribute: d.io/a}, {distinctAttribute: d.io/b}]"),
           "spec: {constraints: [{requests: [r/a], attribute: d.io/a, distinct: false}, {attribute: d.io/b, distinct: "
           "true}]}"},
          {"negative", exactly("count: -1"), problem + "requests.exactly.count is not 1 or more"},
          {"a later mode", exactly("allocationMode: Most"),
           problem + "requests.exactly.allocationMode is not All or ExactCount"},
          {"a later request", devices("requests: [{anyOf: []}]"),
           problem + "requests is not a request with exactly or firstAvailable"},
          {"a later constraint", devices("constraints: [{cel: {}}]"),
           problem + "constraints is not a constraint with matchAttribute or distinctAttribute"},
          {"many requests", devices("requests: " + list_of(33, "{exactly: {}}")),
           problem + "requests is not a list of at most 32"},
          {"many constraints", devices("constraints: " + list_of(33, "{matchAttribute: a}")),
           problem + "constraints is not a list of at most 32"},
          {"many alternatives", devices("requests: [{firstAvailable: " + list_of(9, "{}") + "}]"),
           problem + "requests.firstAvailable is not a list of at most 8"},
          {"many selectors", exactly("selectors: " + list_of(33, "{cel: {expression: e}}")),
           problem + "requests.exactly.selectors is not a list of at most 32"},
      });
}

TEST(DeviceDecoding, ReadsWhatAClaimHolds) {
  const std::string owned = "metadata: {ownerReferences: [{kind: Pod, name: p, controller: true}]}, ";
  const auto reserved = [](const std::string& users) {
    return "status: {allocation: {}, reservedFor: [" + users + "]}";
  };
  const std::string results =
      "status: {allocation: {nodeSelector: {nodeSelectorTerms: [{}]}, devices: {results: [{driver: d.io, pool: p, "
      "device: a, adminAccess: true}, {driver: d.io, shareID: u, consumedCapacity: {m: 2}}]}}}";
  const std::string held =
      "allocation: {nodes: {terms: [{}]}, devices: [{driver: d.io, pool: p, device: a, admin: true, share: ~}, "
      "{admin: false, share: [[d.io/m, 2000]]}]}";
  expect_decoded(Source::DeviceClaims,
                 {
                     {"nothing yet", "", "allocation: ~, owner: '', pinned: false, deleting: false"},
                     {"devices", results, held},
                     {"also if it is not understood", "spec: {devices: 1}, " + results,
                      "problem: spec.devices is not an object, " + held},
                     {"a pod's own", owned + reserved(""), "owner: p, pinned: false, allocation: {nodes: ~}"},
                     {"shared by pods", reserved("{resource: pods}, {resource: pods}"), "pinned: false"},
                     {"by nobody", reserved(""), "pinned: true"},
                     {"by something else too", reserved("{resource: pods}, {resource: podgroups}"), "pinned: true"},
                     {"going", "metadata: {deletionTimestamp: '2026-01-02T03:04:05Z'}", "deleting: true"},
                 });
}

TEST(PodDecoding, ReadsClaimsAndTheRequestThatItConsumes) {
  const std::string claims =
      "spec: {resourceClaims: [{name: a, resourceClaimName: c}, {name: b, resourceClaimTemplateName: t}]}";
  const std::string consumes = "/consume-provisioning-request: ";
  const auto annotated = [](const std::string& annotations) {
    return "metadata: {annotations: {" + annotations + "}}";
  };
  expect_decoded(
      Source::Pods,
      {
          {"before its claim is made", claims,
           "doubt: '', own_claims: [], device_claims: [{name: a, shared: c, claim_template: ''}, "
           "{name: b, shared: '', claim_template: t, spec: ~}]"},
          {"after", claims + ", status: {resourceClaimStatuses: [{name: b, resourceClaimName: x-b}]}",
           "own_claims: [[b, x-b]], device_claims: [{}, {}]"},
          {"it needs none", claims + ", status: {resourceClaimStatuses: [{name: b}]}",
           "own_claims: [], device_claims: [{name: a}]"},
          {"for an extended resource", "status: {extendedResourceClaimStatus: {resourceClaimName: c}}",
           "doubt: '', own_claims: [['', c]]"},
          {"a class as a resource",
           "spec: {containers: [{resources: {limits: {deviceclass.resource.kubernetes.io/gpu: 1}}}]}",
           "doubt: '', requests: {other: [[deviceclass.resource.kubernetes.io/gpu, 1]]}"},
          {"a request", annotated("autoscaling.x-k8s.io" + consumes + "' r'"), "request: r"},
          {"by the older name", annotated("cluster-autoscaler.kubernetes.io" + consumes + "r"), "request: r"},
          {"the newer name wins",
           annotated("autoscaling.x-k8s.io" + consumes + "new, cluster-autoscaler.kubernetes.io" + consumes + "old"),
           "request: new"},
      });
}

TEST(WorkloadDecoding, KnowsHowManyPodsAreWanted) {
  const std::string three = "spec: {parallelism: 3";
  expect_decoded(Source::Jobs,
                 {
                     {"defaults", "", "parallelism: 1, due: 1"},
                     {"early", three + ", completions: 10}, status: {succeeded: 2}", "parallelism: 3, due: 3"},
                     {"near its end", three + ", completions: 10}, status: {succeeded: 9}", "due: 1"},
                     {"a work queue that is done", three + "}, status: {succeeded: 1}", "due: 0"},
                     {"suspended", three + ", suspend: true}", "parallelism: 3, due: 0"},
                     {"resumed", three + "}, status: {conditions: [{type: Suspended, status: 'False'}]}", "due: 3"},
                     {"failed", three + "}, status: {conditions: [{type: Failed, status: 'True'}]}", "due: 0"},
                     {"run here", three + ", managedBy: kubernetes.io/job-controller}", "due: 3"},
                     {"run elsewhere", three + ", managedBy: kueue.x-k8s.io/multikueue}", "due: 0"},
                     {"being deleted", "metadata: {deletionTimestamp: '2026-01-02T03:04:05Z'}", "due: 0"},
                 });
  const auto annotated = [](const std::string& revision, const std::string& replicas) {
    return "metadata: {annotations: {deployment.kubernetes.io/revision: '" + revision +
           "', deployment.kubernetes.io/desired-replicas: '" + replicas +
           "', deployment.kubernetes.io/max-replicas: '9', deployment.kubernetes.io/revision-history: '1'}}";
  };
  expect_decoded(
      Source::ReplicaSets,
      {
          {"a Deployment's", annotated("4", "7"), "revision: 4, deployment_replicas: 7"},
          {"nonsense", annotated("x", "99999999999"), "revision: 0, deployment_replicas: ~"},
          {"a Rollout's",
           "metadata: {annotations: {rollout.argoproj.io/revision: '2'}, "
           "ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: r, controller: true}]}",
           "revision: 2, parent: r, deployment: ''"},
      });
}

TEST(CapacityDecoding, ReadsPodTemplatesAndBuffers) {
  expect_decoded(
      Source::PodTemplates,
      {{"limits stand in for requests",
        "metadata: {namespace: s, generation: 2, annotations: {nodetide.io/copied-from: web/1}}, template: {metadata: "
        "{labels: {a: b}}, spec: {containers: [{resources: {limits: {cpu: 2}}}, {resources: {requests: {cpu: 1}}}]}}",
        "generation: 2, copied_from: web/1, limits: {millicores: 2000}, problem: '', "
        "shape: {space: s, labels: [[a, b]], requests: {millicores: 3000, pods: 1}}"},
       {"a fault", "template: {spec: {priority: high}}", "problem: template.spec.priority is not a whole number"}});
  const auto scaling = [](const std::string& group, const std::string& kind) {
    return "spec: {percentage: 150, scalableRef: {apiGroup: " + group + ", kind: " + kind + ", name: web}}";
  };
  expect_decoded(
      Source::CapacityBuffers,
      {
          {"of a template",
           "metadata: {uid: u}, spec: {podTemplateRef: {name: t}, replicas: 0, limits: {cpu: 1500m, memory: 0}}",
           "uid: u, strategy: buffer.x-k8s.io/active-capacity, pod_template: t, replicas: 0, percentage: ~, "
           "limits: [[cpu, 1500], [memory, 0]], problem: ''"},
          {"of a workload", scaling("apps", "StatefulSet"),
           "scalable_kind: StatefulSet, scalable: web, percentage: 150, replicas: ~"},
          {"of its namesake", scaling("apps.kruise.io", "StatefulSet"), "scalable_kind: StatefulSet.apps.kruise.io"},
          {"of another kind", scaling("argoproj.io", "Rollout"), "scalable_kind: Rollout"},
          {"another strategy", "spec: {provisioningStrategy: standby}", "strategy: standby"},
          {"its status",
           "status: {podTemplateRef: {name: t}, podTemplateGeneration: 2, replicas: 3, provisioningStrategy: s, "
           "conditions: "
           "[{type: T, status: 'True', reason: R, message: m, lastTransitionTime: '2026-01-02T03:04:05Z'}]}",
           "status: {pod_template: t, template_generation: 2, replicas: 3, strategy: s}, "
           "conditions: [{type: T, status: 'True', reason: R, message: m, since: '2026-01-02T03:04:05Z'}]"},
          {"billions", "spec: {replicas: 2000000000}", "problem: spec.replicas is not from 0 to 16384"},
          {"a negative limit", "spec: {limits: {cpu: -1}}", "problem: spec.limits.cpu is not 0 or more"},
      });
}

TEST(CapacityDecoding, ReadsRequests) {
  const std::string atomic = "best-effort-atomic-scale-up.autoscaling.x-k8s.io";
  const auto request = [](const std::string& name, const std::string& sets) {
    return "spec: {provisioningClassName: " + name + ", podSets: [" + sets + "]}";
  };
  const std::string refused =
      "pod_sets: [], problem: 'each of its podSets needs a pod, and together they may have 16384'";
  expect_decoded(
      Source::ProvisioningRequests,
      {
          {"atomic",
           request(atomic, "{podTemplateRef: {name: a}, count: 16383}, {podTemplateRef: {name: b}, count: 1}"),
           "request_class: Atomic, pod_sets: [{pod_template: a, count: 16383}, {pod_template: b, count: 1}], problem: "
           "''"},
          {"a check", request("check-capacity.autoscaling.x-k8s.io", "{}"),
           "request_class: CheckCapacity, no_retry: false"},
          {"parameters",
           "spec: {parameters: {noRetry: 'true', processorInstance: p, other: x}}, status: {conditions: [{type: T}]}",
           "no_retry: true, processor_instance: p, conditions: [{type: T}]"},
          {"too many", request(atomic, "{count: 16384}, {count: 1}"), refused},
          {"billions", request(atomic, "{count: 2147483647}, {count: 2147483647}, {count: 3}"), refused},
          {"negative", request(atomic, "{count: 5}, {count: -1}"), refused},
          {"none", request(atomic, ""), refused},
          {"another's is not judged", request("queued-provisioning.gke.io", "{count: 99999}"),
           "request_class: Other, problem: ''"},
      });
}

TEST(CapacityDecoding, ReadsQuotas) {
  const auto scoped = [](const std::string& scopes) { return "spec: {hard: {pods: 2}, " + scopes + "}"; };
  expect_decoded(Source::NamespaceQuotas,
                 {
                     {"what is left",
                      "spec: {hard: {count/a.cpu: 2, memory: 1, requests.cpu: 4}}, status: {used: {memory: 3, "
                      "requests.cpu: 500m}}",
                      "left: [[count/a.cpu, 2], [memory, -2], [requests.cpu, 3500]]"},
                     {"for ordinary pods", scoped("scopes: [NotTerminating, NotBestEffort]"), "left: [[pods, 2]]"},
                     {"for others", scoped("scopes: [Terminating]"), "left: []"},
                     {"by selector", scoped("scopeSelector: {matchExpressions: []}"), "left: []"},
                 });
  expect_decoded(
      Source::CapacityQuotas,
      {
          {"everything",
           "metadata: {uid: u}, spec: {selector: {matchLabels: {a: b}}, limits: {resources: {cpu: 8, nodes: 0}}}, "
           "status: {used: {resources: {cpu: 1500m}}, conditions: [{type: Valid}]}",
           "id: {space: '', name: x}, uid: u, nodes: {requirements: [{key: a}]}, limits: [[cpu, 8000], [nodes, 0]], "
           "used: [[cpu, 1500]], conditions: [{type: Valid}], problem: ''"},
          {"a bad selector", "spec: {selector: {matchExpressions: [{key: k, operator: Like}]}}",
           R"(problem: 'spec.selector.matchExpressions is not using a known operator: "Like"')"},
      });
}

}  // namespace
}  // namespace nodetide::kubernetes
