#pragma once

#include "planning/cluster/storage_index.hpp"
#include "providers/simulated/objects.hpp"

namespace nodetide::simulated {

// Binds the claims that have waited for this pod, as the scheduler has `planned`: each to the free volume reserved for
// it, or to a new one that can only be used in the node's zone.
void bind_claims(Objects& objects, const StorageIndex& planned, const PodShape& shape, const Node& node);

// Makes a volume for the claim, and binds it. With no zone, any node can use it.
void provision(Objects& objects, Claim claim, const std::string* zone);

}  // namespace nodetide::simulated
