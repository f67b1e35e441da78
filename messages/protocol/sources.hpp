#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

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
                     (Deployments, "Deployments"));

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

using Object = std::variant<Shared<Pod>, Shared<Node>, Shared<Group>, Shared<Namespace>, Shared<DaemonSet>,
                            Shared<Controller>, Shared<DisruptionBudget>, Shared<Claim>, Shared<Volume>,
                            Shared<StorageClass>, Shared<AttachLimits>, Shared<CsiDriver>, Shared<StorageCapacity>,
                            Shared<VolumeAttachment>, Shared<Priorities>, Shared<SavedState>, Shared<Deployment>>;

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
// The source that holds the owners of this kind, if one does.
std::optional<Source> source_of(OwnerKind kind);

}  // namespace nodetide
