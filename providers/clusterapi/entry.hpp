#pragma once

#include <optional>

#include "providers/registry/entry.hpp"

namespace nodetide::clusterapi {

// How to reach the cluster that holds the Cluster API objects. Empty if that is the cluster being scaled.
std::optional<kubernetes::ClientOptions> management_cluster(const ProviderFlags& flags);

}  // namespace nodetide::clusterapi
