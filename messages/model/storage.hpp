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
  NODETIDE_RECORD(Claim, id, uid, storage_class, volume, bound, unusable, selected_node, access_modes, bytes, block,
                  attributes_class, selector);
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
  NODETIDE_RECORD(Volume, id, labels, node_affinity, driver, handle, storage_class, access_modes, bytes, block,
                  attributes_class, available, deleting, claim, claim_uid);
};

struct StorageClass {
  ObjectName id;
  // In-tree provisioners appear under their CSI name.
  std::string provisioner;
  bool waits_for_consumer = false;
  // One must match; none means anywhere.
  std::vector<LabelSelector> allowed_topologies;
  NODETIDE_RECORD(StorageClass, id, provisioner, waits_for_consumer, allowed_topologies);
};

// A CSINode, which has its node's name.
struct AttachLimits {
  ObjectName id;
  FlatMap<std::string, int> by_driver;
  NODETIDE_RECORD(AttachLimits, id, by_driver);
};

struct CsiDriver {
  ObjectName id;
  bool tracks_capacity = false;
  NODETIDE_RECORD(CsiDriver, id, tracks_capacity);
};

struct StorageCapacity {
  ObjectName id;
  std::string storage_class;
  std::optional<LabelSelector> nodes;
  // maximumVolumeSize, or else capacity.
  std::int64_t largest_bytes = 0;
  NODETIDE_RECORD(StorageCapacity, id, storage_class, nodes, largest_bytes);
};

struct VolumeAttachment {
  ObjectName id;
  NodeName node;
  std::string driver;
  std::string volume;
  NODETIDE_RECORD(VolumeAttachment, id, node, driver, volume);
};

}  // namespace nodetide
