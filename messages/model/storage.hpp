#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "messages/model/ids.hpp"
#include "messages/model/selector.hpp"

namespace nodetide {

struct Claim {
  ObjectName id;
  Uid uid;
  std::string storage_class;
  std::string volume;
  // `volume` is set and the binding is marked complete.
  bool bound = false;
  // Lost, or being deleted.
  bool unusable = false;
  NodeName selected_node;
  std::vector<std::string> access_modes;
  std::int64_t bytes = 0;
  bool block = false;
  std::string attributes_class;
  std::optional<LabelSelector> selector;
  NODETIDE_STORED_RECORD(Claim, "Claim", (id, "id"), (uid, "uid"), (storage_class, "storage_class"), (volume, "volume"),
                         (bound, "bound"), (unusable, "unusable"), (selected_node, "selected_node"),
                         (access_modes, "access_modes"), (bytes, "bytes"), (block, "block"),
                         (attributes_class, "attributes_class"), (selector, "selector"));
};

struct Volume {
  ObjectName id;
  Labels labels;
  std::optional<NodeSelector> node_affinity;
  // In-tree disks appear under the CSI driver that they are migrated to. Empty if nothing is attached.
  std::string driver;
  std::string handle;
  std::string storage_class;
  std::vector<std::string> access_modes;
  std::int64_t bytes = 0;
  bool block = false;
  std::string attributes_class;
  // In phase Available.
  bool available = false;
  bool deleting = false;
  std::optional<ObjectName> claim;
  Uid claim_uid;
  NODETIDE_STORED_RECORD(Volume, "Volume", (id, "id"), (labels, "labels"), (node_affinity, "node_affinity"),
                         (driver, "driver"), (handle, "handle"), (storage_class, "storage_class"),
                         (access_modes, "access_modes"), (bytes, "bytes"), (block, "block"),
                         (attributes_class, "attributes_class"), (available, "available"), (deleting, "deleting"),
                         (claim, "claim"), (claim_uid, "claim_uid"));
};

struct StorageClass {
  ObjectName id;
  // In-tree provisioners appear under their CSI name.
  std::string provisioner;
  bool waits_for_consumer = false;
  // One must match; none means anywhere.
  std::vector<LabelSelector> allowed_topologies;
  NODETIDE_STORED_RECORD(StorageClass, "StorageClass", (id, "id"), (provisioner, "provisioner"),
                         (waits_for_consumer, "waits_for_consumer"), (allowed_topologies, "allowed_topologies"));
};

// A CSINode, which has its node's name.
struct AttachLimits {
  ObjectName id;
  FlatMap<std::string, int> by_driver;
  NODETIDE_STORED_RECORD(AttachLimits, "AttachLimits", (id, "id"), (by_driver, "by_driver"));
};

struct CsiDriver {
  ObjectName id;
  bool tracks_capacity = false;
  NODETIDE_STORED_RECORD(CsiDriver, "CsiDriver", (id, "id"), (tracks_capacity, "tracks_capacity"));
};

struct StorageCapacity {
  ObjectName id;
  std::string storage_class;
  std::optional<LabelSelector> nodes;
  // maximumVolumeSize, or else capacity.
  std::int64_t largest_bytes = 0;
  NODETIDE_STORED_RECORD(StorageCapacity, "StorageCapacity", (id, "id"), (storage_class, "storage_class"),
                         (nodes, "nodes"), (largest_bytes, "largest_bytes"));
};

struct VolumeAttachment {
  ObjectName id;
  NodeName node;
  std::string driver;
  std::string volume;
  NODETIDE_STORED_RECORD(VolumeAttachment, "VolumeAttachment", (id, "id"), (node, "node"), (driver, "driver"),
                         (volume, "volume"));
};

}  // namespace nodetide
