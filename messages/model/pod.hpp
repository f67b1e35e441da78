#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "messages/model/device_claims.hpp"
#include "messages/model/ids.hpp"
#include "messages/model/impediment.hpp"
#include "messages/model/resources.hpp"
#include "messages/model/selector.hpp"
#include "messages/model/shared.hpp"
#include "messages/model/taint.hpp"
#include "messages/model/time.hpp"
#include "messages/protocol/reason.hpp"

namespace nodetide {

struct HostPort {
  std::string ip = "0.0.0.0";
  std::string protocol = "TCP";
  int port = 0;
  static constexpr std::size_t original_fields = 3;
  NODETIDE_STORED_RECORD(HostPort, "HostPort", (ip, "ip"), (protocol, "protocol"), (port, "port"));
};

struct AffinityTerm {
  std::optional<LabelSelector> selector;
  // With no namespace listed and no namespace selector, the term means its own pod's namespace.
  std::vector<std::string> namespaces;
  std::optional<LabelSelector> namespace_selector;
  std::string topology_key;
  static constexpr std::size_t original_fields = 4;
  NODETIDE_STORED_RECORD(AffinityTerm, "AffinityTerm", (selector, "selector"), (namespaces, "spaces"),
                         (namespace_selector, "space_selector"), (topology_key, "topology_key"));
};

// A DoNotSchedule constraint, with its matchLabelKeys already merged into the selector.
struct SpreadConstraint {
  std::optional<LabelSelector> selector;
  std::string topology_key;
  int max_skew = 1;
  int min_domains = 1;
  bool honor_affinity = true;
  bool honor_taints = false;
  static constexpr std::size_t original_fields = 6;
  NODETIDE_STORED_RECORD(SpreadConstraint, "SpreadConstraint", (selector, "selector"), (topology_key, "topology_key"),
                         (max_skew, "max_skew"), (min_domains, "min_domains"), (honor_affinity, "honor_affinity"),
                         (honor_taints, "honor_taints"));
};

struct ClaimUse {
  std::string name;
  // Made for a generic ephemeral volume, so a replacement pod gets a new one.
  bool ephemeral = false;
  static constexpr std::size_t original_fields = 2;
  NODETIDE_STORED_RECORD(ClaimUse, "ClaimUse", (name, "name"), (ephemeral, "ephemeral"));
};

NODETIDE_STORED_ENUM(DiskKind, (AwsEbs, "AwsEbs"), (GcePd, "GcePd"), (Iscsi, "Iscsi"), (Rbd, "Rbd"),
                     (AzureDisk, "AzureDisk"));

// A disk that the pod names directly, with no claim.
struct InlineDisk {
  DiskKind kind = DiskKind::AwsEbs;
  std::string id;
  bool read_only = false;
  static constexpr std::size_t original_fields = 3;
  NODETIDE_STORED_RECORD(InlineDisk, "InlineDisk", (kind, "kind"), (id, "id"), (read_only, "read_only"));
};

// `Other` is a controller of any other kind; `None` is a bare pod.
NODETIDE_STORED_ENUM(OwnerKind, (None, "None"), (ReplicaSet, "ReplicaSet"),
                     (ReplicationController, "ReplicationController"), (StatefulSet, "StatefulSet"), (Job, "Job"),
                     (DaemonSet, "DaemonSet"), (Other, "Other"));

struct Owner {
  OwnerKind kind = OwnerKind::None;
  std::string name;
  static constexpr std::size_t original_fields = 2;
  NODETIDE_STORED_RECORD(Owner, "Owner", (kind, "kind"), (name, "name"));
};

// `Unclear` is any other value of the annotation, and counts as `No`.
NODETIDE_STORED_ENUM(SafeToEvict, (Unset, "Unset"), (Yes, "Yes"), (No, "No"), (OnCompletion, "OnCompletion"),
                     (Unclear, "Unclear"));

// Everything that the pods of one workload have in common. Make one with `seal`.
struct PodShape {
  std::string namespace_name;
  Labels labels;
  Owner owner;

  // The effective request, with `pods` set to 1.
  Resources requests;
  std::vector<HostPort> host_ports;
  Labels node_selector;
  std::optional<NodeSelector> node_affinity;
  std::vector<Toleration> tolerations;
  std::vector<AffinityTerm> affinity;
  std::vector<AffinityTerm> anti_affinity;
  std::vector<SpreadConstraint> spread;
  std::vector<ClaimUse> claims;
  std::vector<InlineDisk> disks;
  std::int32_t priority = 0;
  bool may_preempt = true;
  std::string scheduler = "default-scheduler";

  // Owned by a DaemonSet, or annotated as if it were.
  bool daemon = false;
  // A mirror of a static pod.
  bool mirror = false;
  SafeToEvict safe_to_evict = SafeToEvict::Unset;
  std::optional<bool> evict_daemon;
  // The first hostPath or disk-backed emptyDir volume that no annotation exempts.
  std::string local_volume;
  Duration grace = 30s;
  Duration scale_up_delay{};
  // It uses something that nodetide cannot model.
  Impediment unsupported;

  // From karpenter.sh/do-not-disrupt: how long after its start the pod is protected. Zero means for as long as it runs.
  std::optional<Duration> do_not_disrupt;
  // What its node must list in status.declaredFeatures. Sorted.
  std::vector<std::string> required_features;
  std::vector<DeviceClaimUse> device_claims;
  // The ProvisioningRequest whose room it is to use.
  std::string request;
  // Of all the above. Equal digests mean equal shapes.
  Digest digest;

  // Its digest is stored, so new fields go at the end of the list.
  static constexpr std::size_t original_fields = 25;
  NODETIDE_STORED_RECORD(PodShape, "PodShape", (namespace_name, "space"), (labels, "labels"), (owner, "owner"),
                         (requests, "requests"), (host_ports, "host_ports"), (node_selector, "node_selector"),
                         (node_affinity, "node_affinity"), (tolerations, "tolerations"), (affinity, "affinity"),
                         (anti_affinity, "anti_affinity"), (spread, "spread"), (claims, "claims"), (disks, "disks"),
                         (priority, "priority"), (may_preempt, "may_preempt"), (scheduler, "scheduler"),
                         (daemon, "daemon"), (mirror, "mirror"), (safe_to_evict, "safe_to_evict"),
                         (evict_daemon, "evict_daemon"), (local_volume, "local_volume"), (grace, "grace"),
                         (scale_up_delay, "scale_up_delay"), (unsupported, "doubt"), (digest, "digest"),
                         (do_not_disrupt, "do_not_disrupt"), (required_features, "required_features"),
                         (device_claims, "device_claims"), (request, "request"));
};

// Fills in the digest and freezes the shape.
Shared<PodShape> seal(PodShape shape);

// `Unseen`: its scheduler has not yet marked it unschedulable. `Gated` waits for scheduling gates.
NODETIDE_STORED_ENUM(Scheduling, (Unseen, "Unseen"), (Gated, "Gated"), (Unschedulable, "Unschedulable"),
                     (Bound, "Bound"));

// A pod that has not ended. Succeeded and Failed pods never reach the core.
struct Pod {
  std::string name;
  Uid uid;
  Shared<PodShape> shape;
  Scheduling scheduling = Scheduling::Unseen;
  NodeName node;
  // Only while the pod is unbound.
  NodeName nominated;
  Time created;
  // The deletionTimestamp: when its grace period ends.
  std::optional<Time> deleted;
  // Past phase Pending.
  bool started = false;
  bool ready = false;
  // Its status.startTime, but only if its shape is protected for a while after that.
  std::optional<Time> start_time;
  // From controller.kubernetes.io/pod-deletion-cost.
  std::int32_t deletion_cost = 0;
  // The claims that were made for it, by the name of their entry in the shape. That for its extended resources has
  // none.
  Labels own_claims;

  [[nodiscard]] ObjectName id() const { return {shape->namespace_name, name}; }
  NODETIDE_STORED_RECORD(Pod, "Pod", (name, "name"), (uid, "uid"), (shape, "shape"), (scheduling, "scheduling"),
                         (node, "node"), (nominated, "nominated"), (created, "created"), (deleted, "deleted"),
                         (started, "started"), (ready, "ready"), (start_time, "start_time"),
                         (deletion_cost, "deletion_cost"), (own_claims, "own_claims"));
};

// It stands for a pod that does not exist yet, such as one of a CapacityBuffer.
inline bool is_foreseen(const Pod& pod) { return pod.uid.value.starts_with('~'); }

// Its own claims, and those that it shares.
std::vector<ObjectName> device_claims_of(const Pod& pod);

// When a terminating pod counts as stuck, and so stops being waited for.
std::optional<Time> overdue_at(const Pod& pod);

// Why one of the pod's annotations forbids evicting it just now.
std::optional<Reason> eviction_ban(const Pod& pod, Time now);

// True for a pod that must stay or move before its node may go. The core and the executor both apply this rule.
bool holds_node(const Pod& pod, std::int32_t expendable_below, Time now);

}  // namespace nodetide
