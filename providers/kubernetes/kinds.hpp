#pragma once

// One reader for each kind but pods. Each fills in `metadata`, and leaves the result's own name to its caller.

#include "messages/protocol/events.hpp"
#include "providers/kubernetes/fields.hpp"

namespace nodetide::kubernetes {

Node read_node(JsonValue root, Metadata& metadata);

Namespace read_namespace(JsonValue root, Metadata& metadata);
DaemonSet read_daemon_set(JsonValue root, Metadata& metadata);
Controller read_controller(JsonValue root, Metadata& metadata, OwnerKind kind);
Budget read_budget(JsonValue root, Metadata& metadata);

Claim read_claim(JsonValue root, Metadata& metadata);
Volume read_volume(JsonValue root, Metadata& metadata);
StorageClass read_storage_class(JsonValue root, Metadata& metadata);
AttachLimits read_csi_node(JsonValue root, Metadata& metadata);
CsiDriver read_csi_driver(JsonValue root, Metadata& metadata);
StorageCapacity read_storage_capacity(JsonValue root, Metadata& metadata);
VolumeAttachment read_volume_attachment(JsonValue root, Metadata& metadata);

}  // namespace nodetide::kubernetes
