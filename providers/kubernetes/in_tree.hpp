#pragma once

// The volume plugins that were built into Kubernetes before CSI.

#include <optional>
#include <string>
#include <string_view>

#include "messages/model/pod.hpp"
#include "messages/model/storage.hpp"
#include "providers/kubernetes/json_reader.hpp"

namespace nodetide::kubernetes {

// Takes a member of a pod's volume. Empty unless it names a disk that restricts scheduling.
std::optional<InlineDisk> read_inline_disk(std::string_view key, OnDemandJson value);

// Takes a member of a PersistentVolume's spec. True if it is a migrated disk, whose driver and handle are then set.
bool read_migrated_disk(std::string_view key, OnDemandJson value, Volume& volume);

// The CSI driver that does this provisioner's work.
std::string_view csi_provisioner(std::string_view provisioner);

// Migration also replaces the beta zone and region labels, which today's nodes lack.
void migrate_topology(std::vector<Requirement>& requirements);

}  // namespace nodetide::kubernetes
