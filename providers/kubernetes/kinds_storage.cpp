#include <array>

#include "providers/kubernetes/in_tree.hpp"
#include "providers/kubernetes/kinds.hpp"

namespace nodetide::kubernetes {
namespace {

// Older than spec.storageClassName, and still takes precedence.
constexpr std::string_view class_annotation = "volume.beta.kubernetes.io/storage-class";

std::int64_t storage_bytes(OnDemandJson amounts) {
  std::int64_t bytes = 0;
  amounts.member("storage", [&](OnDemandJson value) { bytes = value.quantity().whole(); });
  return bytes;
}

// The members of a spec that claims and volumes have in common.
template <class ClaimOrVolume>
void read_storage_terms(std::string_view key, OnDemandJson value, ClaimOrVolume& target) {
  if (key == "storageClassName") target.storage_class = value.text();
  if (key == "accessModes") target.access_modes = value.texts();
  if (key == "volumeMode") target.block = read_choice(value, "Block", "Filesystem");
  if (key == "volumeAttributesClassName") target.attributes_class = value.text();
}

void read_claim_spec(std::string_view key, OnDemandJson value, Claim& claim) {
  read_storage_terms(key, value, claim);
  if (key == "volumeName") claim.volume = value.text();
  if (key == "selector") claim.selector = read_label_selector(value);
  if (key == "resources") value.member("requests", [&](OnDemandJson amounts) { claim.bytes = storage_bytes(amounts); });
}

void read_claim_reference(OnDemandJson value, Volume& volume) {
  ObjectName& claim = volume.claim.emplace();
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "namespace") claim.namespace_name = field.text();
    if (key == "name") claim.name = field.text();
    if (key == "uid") volume.claim_uid.value = field.text();
  });
}

void read_volume_spec(std::string_view key, OnDemandJson value, Volume& volume) {
  read_storage_terms(key, value, volume);
  if (key == "capacity") volume.bytes = storage_bytes(value);
  if (key == "claimRef") read_claim_reference(value, volume);
  if (key == "nodeAffinity") {
    value.member("required", [&](OnDemandJson required) { volume.node_affinity = read_node_selector(required); });
  }
  if (key != "csi") return;
  value.members([&](std::string_view member, OnDemandJson field) {
    if (member == "driver") volume.driver = field.text();
    if (member == "volumeHandle") volume.handle = field.text();
  });
}

LabelSelector read_topology_term(OnDemandJson value) {
  LabelSelector term;
  const auto read_expression = [&](OnDemandJson expression) {
    Requirement& requirement = term.requirements.emplace_back();
    expression.members([&](std::string_view key, OnDemandJson field) {
      if (key == "key") requirement.key = field.text();
      if (key == "values") requirement.values = field.texts();
    });
  };
  value.member("matchLabelExpressions", [&](OnDemandJson expressions) { expressions.elements(read_expression); });
  return term;
}

void read_attach_limit(OnDemandJson value, AttachLimits& limits) {
  std::string driver;
  std::optional<int> count;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "name") driver = field.text();
    if (key == "allocatable") field.member("count", [&](OnDemandJson number) { count = number.integer32(); });
  });
  if (count) limits.by_driver[driver] = *count;
}

Claim read_claim(OnDemandJson root, Metadata& metadata) {
  Claim claim;
  std::optional<std::string_view> annotated_class;
  const auto annotation = [&](std::string_view key, OnDemandJson value) {
    if (key == class_annotation) annotated_class = value.text();
    if (key == "pv.kubernetes.io/bind-completed") claim.bound = true;
    if (key == "volume.kubernetes.io/selected-node") claim.selected_node.value = value.text();
  };
  const auto spec = [&](std::string_view key, OnDemandJson value) { read_claim_spec(key, value, claim); };
  const auto status = [&](std::string_view key, OnDemandJson value) {
    if (key == "phase") claim.unusable = value.text() == "Lost";
  };
  read_object(root, metadata, {.annotation = annotation, .spec = spec, .status = status});
  if (annotated_class) claim.storage_class = *annotated_class;
  claim.uid.value = metadata.uid;
  claim.bound = claim.bound && !claim.volume.empty();
  claim.unusable = claim.unusable || metadata.deleted.has_value();
  return claim;
}

Volume read_volume(OnDemandJson root, Metadata& metadata) {
  Volume volume;
  std::optional<std::string_view> annotated_class;
  bool migrated = false;
  const auto annotation = [&](std::string_view key, OnDemandJson value) {
    if (key == class_annotation) annotated_class = value.text();
  };
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    read_volume_spec(key, value, volume);
    if (read_migrated_disk(key, value, volume)) migrated = true;
  };
  const auto status = [&](std::string_view key, OnDemandJson value) {
    if (key == "phase") volume.available = value.text() == "Available";
  };
  read_object(root, metadata, {.annotation = annotation, .spec = spec, .status = status});
  if (annotated_class) volume.storage_class = *annotated_class;
  if (migrated && volume.node_affinity) {
    for (NodeSelectorTerm& term : volume.node_affinity->terms) migrate_topology(term.labels);
  }
  volume.labels = std::move(metadata.labels);
  volume.deleting = metadata.deleted.has_value();
  return volume;
}

StorageClass read_storage_class(OnDemandJson root, Metadata& metadata) {
  StorageClass result;
  const auto top = [&](std::string_view key, OnDemandJson value) {
    if (key == "provisioner") result.provisioner = csi_provisioner(value.text());
    if (key == "volumeBindingMode") result.waits_for_consumer = read_choice(value, "WaitForFirstConsumer", "Immediate");
    if (key != "allowedTopologies") return;
    value.elements([&](OnDemandJson term) { result.allowed_topologies.push_back(read_topology_term(term)); });
  };
  read_object(root, metadata, {.top = top});
  return result;
}

AttachLimits read_csi_node(OnDemandJson root, Metadata& metadata) {
  AttachLimits limits;
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    if (key == "drivers") value.elements([&](OnDemandJson driver) { read_attach_limit(driver, limits); });
  };
  read_object(root, metadata, {.spec = spec});
  return limits;
}

CsiDriver read_csi_driver(OnDemandJson root, Metadata& metadata) {
  CsiDriver driver;
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    if (key == "storageCapacity") driver.tracks_capacity = value.boolean();
  };
  read_object(root, metadata, {.spec = spec});
  return driver;
}

StorageCapacity read_storage_capacity(OnDemandJson root, Metadata& metadata) {
  StorageCapacity capacity;
  std::optional<std::int64_t> largest;
  const auto top = [&](std::string_view key, OnDemandJson value) {
    if (key == "storageClassName") capacity.storage_class = value.text();
    if (key == "nodeTopology") capacity.nodes = read_label_selector(value);
    if (key == "capacity") capacity.largest_bytes = value.quantity().whole();
    if (key == "maximumVolumeSize") largest = value.quantity().whole();
  };
  read_object(root, metadata, {.top = top});
  capacity.largest_bytes = largest.value_or(capacity.largest_bytes);
  return capacity;
}

VolumeAttachment read_volume_attachment(OnDemandJson root, Metadata& metadata) {
  VolumeAttachment attachment;
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    if (key == "nodeName") attachment.node.value = value.text();
    if (key == "attacher") attachment.driver = value.text();
    if (key == "source") attachment.volume = value.text_at("persistentVolumeName");
  };
  read_object(root, metadata, {.spec = spec});
  return attachment;
}

}  // namespace

std::span<const KindReader> storage_readers() {
  static constexpr std::array readers{
      kind_reader<Source::Claims, read_claim>,
      kind_reader<Source::Volumes, read_volume>,
      kind_reader<Source::StorageClasses, read_storage_class>,
      kind_reader<Source::CsiNodes, read_csi_node>,
      kind_reader<Source::CsiDrivers, read_csi_driver>,
      kind_reader<Source::StorageCapacities, read_storage_capacity>,
      kind_reader<Source::VolumeAttachments, read_volume_attachment>,
  };
  return readers;
}

}  // namespace nodetide::kubernetes
