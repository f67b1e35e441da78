#include "tools/nodetide/replay/treatments.hpp"

#include <algorithm>
#include <array>

#include "messages/model/text.hpp"

namespace nodetide::replaying {
namespace {

struct FieldTreatment {
  Treatment treatment;
  std::string_view record;
  std::string_view fields;
};

constexpr Treatment kept = Treatment::Kept;
constexpr Treatment sentence = Treatment::Sentence;
constexpr Treatment inherited = Treatment::Inherited;

// Only what describes nodes, groups, devices, storage classes or nodetide itself may be kept.
constexpr auto judgements = std::to_array<FieldTreatment>({
    {inherited, "LabelSelector", "requirements"},
    {inherited, "NodeSelector", "terms"},
    {inherited, "NodeSelectorTerm", "labels fields"},

    {Treatment::Entry, "DeviceAlternative", "name"},
    {Treatment::Entry, "DeviceClaimUse", "name"},
    {Treatment::Entry, "DeviceConstraint", "requests"},
    {Treatment::Entry, "DeviceRequest", "name"},
    {Treatment::Selector, "DeviceAlternative", "selectors"},
    {Treatment::Selector, "DeviceClass", "selectors"},

    // The renamer amends these.
    {kept, "CopyPodTemplate", "mark"},
    {kept, "DeviceAttribute", "text"},
    {kept, "PodTemplate", "copied_from"},
    {kept, "StatusCondition", "type status reason message"},

    {kept, "Address", "name"},
    {kept, "AffinityTerm", "topology_key"},
    {kept, "AllocatedDevice", "driver pool device share"},
    {kept, "AttachLimits", "id by_driver"},
    {kept, "BalanceSettings", "ignored_labels only_labels"},
    {kept, "BufferStatus", "strategy"},
    {kept, "CapacityBuffer", "strategy scalable_kind limits"},
    {kept, "CapacityQuota", "nodes limits used"},
    {kept, "ClaimSummary", "asks devices"},
    {kept, "Claim", "storage_class access_modes attributes_class selector"},
    {kept, "CsiDriver", "id"},
    {kept, "DeclaredNode", "labels default_labels startup_taints attach_limits revision forced_labels"},
    {kept, "Device", "name attributes capacity policies counters"},
    {kept, "DeviceAllocation", "nodes"},
    {kept, "DeviceAlternative", "device_class capacity"},
    {kept, "DeviceClass", "id extended_resource"},
    {kept, "DeviceConstraint", "attribute"},
    {kept, "DevicePool", "driver name counter_sets problem"},
    {kept, "DeviceReach", "selector"},
    {kept, "DeviceSlice", "id driver pool counter_sets problem"},
    {kept, "EdgeCapabilities", "sources commands"},
    {kept, "FleetShare", "name resource groups"},
    {kept, "Gone", "name"},
    {kept, "Group", "labels cluster rebalanced_zones provider_id_scheme"},
    {kept, "GroupSummary", "gpu_type devices"},
    {kept, "HostPort", "ip protocol"},
    {kept, "Limits", "gpus"},
    {kept, "Machine", "node_key zone"},
    {kept, "NamespaceQuota", "left"},
    {kept, "NodeDevices", "served gpus"},
    {kept, "Node", "provider_id labels declared_features"},
    {kept, "NodeSettings", "startup_taints startup_taint_prefixes status_taints gpu_label"},
    {kept, "NodeTemplate", "attach_limits"},
    {kept, "Notice", "kind object event_reason"},
    {kept, "Observed", "name"},
    {kept, "Opening", "release"},
    {kept, "Overview", "taints"},
    {kept, "ClusterCache", "nodes_by_key homes"},
    {kept, "PodShape", "node_selector node_affinity scheduler required_features"},
    {kept, "Prices", "by_machine_type"},
    {kept, "PriorityTier", "patterns"},
    {kept, "Resources", "other"},
    {kept, "RoomSummary", "id"},
    {kept, "ScaleUpSettings", "bypassed_schedulers allowed_schedulers"},
    {kept, "ShareUse", "name"},
    {kept, "SpreadConstraint", "topology_key"},
    {kept, "StorageCapacity", "storage_class nodes"},
    {kept, "StorageClass", "id provisioner allowed_topologies"},
    {kept, "Taint", "key value"},
    {kept, "LearnedTemplate", "retracted"},
    {kept, "Toleration", "key value"},
    {kept, "Volume", "labels node_affinity driver storage_class access_modes attributes_class"},
    {kept, "VolumeAttachment", "id driver"},
    {kept, "WriteEvent", "kind object reason"},
    {kept, "WriteObjectStatus", "used"},

    {sentence, "CapacityBuffer", "problem"},
    {sentence, "CapacityQuota", "problem"},
    {sentence, "ClaimSummary", "problem"},
    {sentence, "Delivered", "crash"},
    {sentence, "Deployment", "cannot_surge"},
    {sentence, "DeviceClaim", "problem"},
    {sentence, "DeviceClaimTemplate", "problem"},
    {sentence, "DeviceClass", "problem"},
    {sentence, "EvictionResult", "detail"},
    {sentence, "Feed", "detail rejected_config"},
    {sentence, "Group", "rolling paused cannot_grow cannot_shrink problem shortage revert_hint"},
    {sentence, "GroupRefusal", "summary"},
    {sentence, "Machine", "failure"},
    {sentence, "NamespaceQuota", "problem"},
    {sentence, "Node", "doubt"},
    {sentence, "Notice", "text"},
    {sentence, "Overview", "rejected_config"},
    {sentence, "PodShape", "doubt"},
    {sentence, "PodTemplate", "problem"},
    {sentence, "Progress", "refusal"},
    {sentence, "ProvisioningRequest", "problem"},
    {sentence, "Reason", "detail"},
    {sentence, "Reporter", "refused"},
    {sentence, "Restarted", "error"},
    {sentence, "SourceChanged", "detail rejected_config"},
    {sentence, "Snapshot", "rejected_config"},
    {sentence, "WriteEvent", "message"},
});

Treatment treatment_of(std::string_view record, std::string_view field) {
  for (const FieldTreatment& judgement : judgements) {
    if (judgement.record == record && std::ranges::count(split_list(judgement.fields, ' '), field) > 0)
      return judgement.treatment;
  }
  return Treatment::Renamed;
}

}  // namespace

std::vector<Treatment> treatments_of(std::string_view record, const std::vector<std::string_view>& fields) {
  std::vector<Treatment> treatments;
  treatments.reserve(fields.size());
  for (const std::string_view field : fields) treatments.push_back(treatment_of(record, field));
  return treatments;
}

}  // namespace nodetide::replaying
