#pragma once

#include "messages/model/pod.hpp"

// The objects that ask for room ahead of pods, or limit it.
namespace nodetide {

// The most pods that one buffer, one entry of headroom or one request may stand for.
inline constexpr int most_foreseen_pods = 16'384;

struct StatusCondition {
  std::string type;
  // "True", "False" or "Unknown".
  std::string status;
  std::string reason;
  std::string message;
  Time since;
  NODETIDE_STORED_RECORD(StatusCondition, "StatusCondition", (type, "type"), (status, "status"), (reason, "reason"),
                         (message, "message"), (since, "since"));
};
using StatusConditions = std::vector<StatusCondition>;

// Null if there is none.
const StatusCondition* find_condition(const StatusConditions& conditions, std::string_view type);
bool is_true(const StatusConditions& conditions, std::string_view type);
// Its time changes only with its status.
void set_condition(StatusConditions& conditions, std::string_view type, bool holds, std::string_view reason,
                   std::string message, Time now);

struct PodTemplate {
  ObjectName id;
  std::int64_t generation = 0;
  // Never null.
  Shared<PodShape> shape = seal({});
  // The sum of its containers' limits.
  Resources limits;
  // Set on the templates that nodetide writes for buffers.
  std::string copied_from;
  Impediment problem;
  NODETIDE_STORED_RECORD(PodTemplate, "PodTemplate", (id, "id"), (generation, "generation"), (shape, "shape"),
                         (limits, "limits"), (copied_from, "copied_from"), (problem, "problem"));
};

inline constexpr std::string_view active_capacity = "buffer.x-k8s.io/active-capacity";

struct BufferStatus {
  std::string pod_template;
  std::int64_t template_generation = 0;
  std::optional<int> replicas;
  std::string strategy;
  NODETIDE_STORED_RECORD(BufferStatus, "BufferStatus", (pod_template, "pod_template"),
                         (template_generation, "template_generation"), (replicas, "replicas"), (strategy, "strategy"));
};

struct CapacityBuffer {
  ObjectName id;
  Uid uid;
  Time created;
  std::string strategy{active_capacity};
  // It names a PodTemplate, or else a workload.
  std::string pod_template;
  std::string scalable_kind;
  std::string scalable;
  std::optional<int> replicas;
  std::optional<int> percentage;
  // In the units of `Resources`.
  FlatMap<std::string, std::int64_t> limits;
  BufferStatus status;
  StatusConditions conditions;
  Impediment problem;
  NODETIDE_STORED_RECORD(CapacityBuffer, "CapacityBuffer", (id, "id"), (uid, "uid"), (created, "created"),
                         (strategy, "strategy"), (pod_template, "pod_template"), (scalable_kind, "scalable_kind"),
                         (scalable, "scalable"), (replicas, "replicas"), (percentage, "percentage"), (limits, "limits"),
                         (status, "status"), (conditions, "conditions"), (problem, "problem"));
};

// A ResourceQuota.
struct NamespaceQuota {
  ObjectName id;
  // What is left, by the quota's own names, such as "requests.cpu", and in the units of `Resources`. It is empty if
  // the quota's scopes leave ordinary pods out.
  FlatMap<std::string, std::int64_t> left;
  Impediment problem;
  NODETIDE_STORED_RECORD(NamespaceQuota, "NamespaceQuota", (id, "id"), (left, "left"), (problem, "problem"));
};

// Requests of class `Other` are left to whoever serves them.
NODETIDE_STORED_ENUM(RequestClass, (Other, "Other"), (CheckCapacity, "CheckCapacity"), (Atomic, "Atomic"));

struct PodSet {
  std::string pod_template;
  int count = 1;
  NODETIDE_STORED_RECORD(PodSet, "PodSet", (pod_template, "pod_template"), (count, "count"));
};

struct ProvisioningRequest {
  ObjectName id;
  Uid uid;
  Time created;
  RequestClass request_class = RequestClass::Other;
  std::vector<PodSet> pod_sets;
  bool no_retry = false;
  std::string processor_instance;
  StatusConditions conditions;
  Impediment problem;
  NODETIDE_STORED_RECORD(ProvisioningRequest, "ProvisioningRequest", (id, "id"), (uid, "uid"), (created, "created"),
                         (request_class, "request_class"), (pod_sets, "pod_sets"), (no_retry, "no_retry"),
                         (processor_instance, "processor_instance"), (conditions, "conditions"), (problem, "problem"));
};

// A limit on the nodes that a selector picks.
struct CapacityQuota {
  ObjectName id;
  Uid uid;
  LabelSelector nodes;
  // "nodes", or a resource of their capacity in the units of `Resources`.
  FlatMap<std::string, std::int64_t> limits;
  FlatMap<std::string, std::int64_t> used;
  StatusConditions conditions;
  Impediment problem;
  NODETIDE_STORED_RECORD(CapacityQuota, "CapacityQuota", (id, "id"), (uid, "uid"), (nodes, "nodes"), (limits, "limits"),
                         (used, "used"), (conditions, "conditions"), (problem, "problem"));
};

}  // namespace nodetide
