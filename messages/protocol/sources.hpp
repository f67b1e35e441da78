#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "messages/model/capacity.hpp"
#include "messages/model/group.hpp"
#include "messages/model/node.hpp"
#include "messages/model/pod.hpp"
#include "messages/model/settings.hpp"
#include "messages/model/storage.hpp"
#include "messages/model/workload.hpp"

// The kinds of object that nodetide watches. Each has a Source, a row in the table, and a type in Object.
namespace nodetide {

// Each is fed by one list-and-watch, or by the provider. The order means nothing.
NODETIDE_STORED_ENUM(Source, (Pods, "Pods"), (Nodes, "Nodes"), (Groups, "Groups"), (Namespaces, "Namespaces"),
                     (DaemonSets, "DaemonSets"), (ReplicaSets, "ReplicaSets"),
                     (ReplicationControllers, "ReplicationControllers"), (StatefulSets, "StatefulSets"), (Jobs, "Jobs"),
                     (Budgets, "Budgets"), (Claims, "Claims"), (Volumes, "Volumes"), (StorageClasses, "StorageClasses"),
                     (CsiNodes, "CsiNodes"), (CsiDrivers, "CsiDrivers"), (StorageCapacities, "StorageCapacities"),
                     (VolumeAttachments, "VolumeAttachments"), (Priorities, "Priorities"), (SavedState, "SavedState"),
                     (Deployments, "Deployments"), (DeviceClasses, "DeviceClasses"), (DeviceSlices, "DeviceSlices"),
                     (DeviceClaims, "DeviceClaims"), (DeviceClaimTemplates, "DeviceClaimTemplates"),
                     (PodTemplates, "PodTemplates"), (CapacityBuffers, "CapacityBuffers"),
                     (NamespaceQuotas, "NamespaceQuotas"), (ProvisioningRequests, "ProvisioningRequests"),
                     (CapacityQuotas, "CapacityQuotas"));

// The priority expander's ConfigMap. No tiers means that it is missing or was never valid.
struct Priorities {
  std::vector<PriorityTier> tiers;
  NODETIDE_STORED_RECORD(Priorities, "Priorities", (tiers, "tiers"));
};

// The data of the status ConfigMap, without the key `status`.
struct SavedState {
  Uid uid;
  Labels data;
  NODETIDE_STORED_RECORD(SavedState, "SavedState", (uid, "uid"), (data, "data"));
};

using Object =
    std::variant<Shared<Pod>, Shared<Node>, Shared<Group>, Shared<Namespace>, Shared<DaemonSet>, Shared<Controller>,
                 Shared<DisruptionBudget>, Shared<Claim>, Shared<Volume>, Shared<StorageClass>, Shared<AttachLimits>,
                 Shared<CsiDriver>, Shared<StorageCapacity>, Shared<VolumeAttachment>, Shared<Priorities>,
                 Shared<SavedState>, Shared<Deployment>, Shared<DeviceClass>, Shared<DeviceSlice>, Shared<DeviceClaim>,
                 Shared<DeviceClaimTemplate>, Shared<PodTemplate>, Shared<CapacityBuffer>, Shared<NamespaceQuota>,
                 Shared<ProvisioningRequest>, Shared<CapacityQuota>>;

// Where the API server has a kind.
struct ApiResource {
  std::string_view kind;
  std::string_view api;
  std::string_view plural;
  bool namespaced = false;
};

// What is suspended while a source's cache is stale.
enum class NeededFor : std::uint8_t { Nothing, ScaleDown, Everything };

struct SourceTraits {
  Source source = Source::Pods;
  // Empty for the groups, which come from the provider.
  ApiResource resource;
  NeededFor needed_for = NeededFor::ScaleDown;
  // Set if nodetide can do without the kind, and says what is lost. It then counts as empty where it is forbidden, and
  // where an agent or a recording does not watch it. Every kind that release 0.1.0 did not watch needs this.
  std::string_view loss_without;
  // What pods call an owner of this kind.
  OwnerKind owner = OwnerKind::None;
  // Its objects change all the time, so a change does not by itself start a new scale-up plan.
  bool churns = false;
  // Its names say nothing about workloads, so --anonymize keeps them.
  bool public_names = false;
  // Its objects hold only for the nodes that really ran, so --what-if leaves them out.
  bool tied_to_real_nodes = false;
};

inline constexpr std::string_view core_api = "/api/v1";
inline constexpr std::string_view apps_api = "/apis/apps/v1";
inline constexpr std::string_view storage_api = "/apis/storage.k8s.io/v1";
inline constexpr std::string_view resource_api = "/apis/resource.k8s.io/v1";

inline constexpr std::string_view loss_of_devices = "pods with device claims get no new nodes, and keep their own";

// clang-format off
inline constexpr auto source_table = std::to_array<SourceTraits>({
    {.source = Source::Pods, .resource = {"Pod", core_api, "pods", true},
     .needed_for = NeededFor::Everything, .churns = true},
    {.source = Source::Nodes, .resource = {"Node", core_api, "nodes"},
     .needed_for = NeededFor::Everything, .public_names = true},
    {.source = Source::Groups, .needed_for = NeededFor::Everything, .public_names = true},
    {.source = Source::Namespaces, .resource = {"Namespace", core_api, "namespaces"}},
    {.source = Source::DaemonSets, .resource = {"DaemonSet", apps_api, "daemonsets", true},
     .owner = OwnerKind::DaemonSet},
    {.source = Source::ReplicaSets, .resource = {"ReplicaSet", apps_api, "replicasets", true},
     .owner = OwnerKind::ReplicaSet, .churns = true},
    {.source = Source::ReplicationControllers,
     .resource = {"ReplicationController", core_api, "replicationcontrollers", true},
     .owner = OwnerKind::ReplicationController, .churns = true},
    {.source = Source::StatefulSets, .resource = {"StatefulSet", apps_api, "statefulsets", true},
     .owner = OwnerKind::StatefulSet, .churns = true},
    {.source = Source::Jobs, .resource = {"Job", "/apis/batch/v1", "jobs", true},
     .owner = OwnerKind::Job, .churns = true},
    {.source = Source::Budgets, .resource = {"PodDisruptionBudget", "/apis/policy/v1", "poddisruptionbudgets", true},
     .churns = true},
    {.source = Source::Claims, .resource = {"PersistentVolumeClaim", core_api, "persistentvolumeclaims", true}},
    {.source = Source::Volumes, .resource = {"PersistentVolume", core_api, "persistentvolumes"}},
    {.source = Source::StorageClasses, .resource = {"StorageClass", storage_api, "storageclasses"},
     .public_names = true},
    {.source = Source::CsiNodes, .resource = {"CSINode", storage_api, "csinodes"}, .public_names = true},
    {.source = Source::CsiDrivers, .resource = {"CSIDriver", storage_api, "csidrivers"}, .public_names = true},
    {.source = Source::StorageCapacities,
     .resource = {"CSIStorageCapacity", storage_api, "csistoragecapacities", true}},
    // The role in Cluster Autoscaler's chart long lacked this kind.
    {.source = Source::VolumeAttachments, .resource = {"VolumeAttachment", storage_api, "volumeattachments"},
     .loss_without = "attached volumes are counted from pods alone", .public_names = true, .tied_to_real_nodes = true},
    {.source = Source::Priorities, .resource = {"ConfigMap", core_api, "configmaps", true},
     .needed_for = NeededFor::Nothing},
    {.source = Source::SavedState, .resource = {"ConfigMap", core_api, "configmaps", true},
     .needed_for = NeededFor::Nothing},
    {.source = Source::Deployments, .resource = {"Deployment", apps_api, "deployments", true},
     .loss_without = "lone replicas are evicted without a surge", .churns = true},
    {.source = Source::DeviceClasses, .resource = {"DeviceClass", resource_api, "deviceclasses"},
     .loss_without = loss_of_devices, .public_names = true},
    {.source = Source::DeviceSlices, .resource = {"ResourceSlice", resource_api, "resourceslices"},
     .loss_without = loss_of_devices, .public_names = true, .tied_to_real_nodes = true},
    {.source = Source::DeviceClaims, .resource = {"ResourceClaim", resource_api, "resourceclaims", true},
     .loss_without = loss_of_devices, .churns = true},
    {.source = Source::DeviceClaimTemplates,
     .resource = {"ResourceClaimTemplate", resource_api, "resourceclaimtemplates", true},
     .loss_without = "no room is made for the device claims of pods that do not exist yet"},
    {.source = Source::PodTemplates, .resource = {"PodTemplate", core_api, "podtemplates", true},
     .loss_without = "buffers and requests that name a PodTemplate get no room"},
    {.source = Source::CapacityBuffers,
     .resource = {"CapacityBuffer", "/apis/autoscaling.x-k8s.io/v1beta1", "capacitybuffers", true},
     .loss_without = "CapacityBuffers get no room"},
    {.source = Source::NamespaceQuotas, .resource = {"ResourceQuota", core_api, "resourcequotas", true},
     .loss_without = "CapacityBuffers are not capped by quotas", .churns = true},
    {.source = Source::ProvisioningRequests,
     .resource = {"ProvisioningRequest", "/apis/autoscaling.x-k8s.io/v1", "provisioningrequests", true},
     .loss_without = "ProvisioningRequests get no answer"},
    {.source = Source::CapacityQuotas,
     .resource = {"CapacityQuota", "/apis/autoscaling.x-k8s.io/v1alpha1", "capacityquotas"},
     .needed_for = NeededFor::Nothing, .loss_without = "CapacityQuotas limit nothing"},
});
// clang-format on

inline constexpr std::size_t source_count = source_table.size();

// In the table's order.
inline constexpr auto all_sources = [] {
  std::array<Source, source_count> sources{};
  std::ranges::transform(source_table, sources.begin(), &SourceTraits::source);
  return sources;
}();

const SourceTraits& traits_of(Source source);
// Pods, nodes and groups: nothing can be planned without them.
bool is_essential(Source source);
// "v1", or "apps/v1".
std::string_view api_version_of(Source source);

// Objects of these kinds reach the core even if they are not understood, and then harm no other.
template <class T>
concept MayBeFaulty = requires(T object) {
  object.problem;
  object.id.name;
};
// Never holds for other kinds.
Impediment problem_of(const Object& object);

// False if these settings need none of its objects, so that it is not watched.
bool is_needed(Source source, const Settings& settings);
// The source that holds the owners of this kind, if one does.
std::optional<Source> source_of(OwnerKind kind);

}  // namespace nodetide
