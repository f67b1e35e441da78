#pragma once

#include <optional>

#include "tools/flags/options.hpp"

namespace nodetide {

// The flags' settings, plus where this process runs.
Settings settings_for_this_process(const Options& options);

// How to reach the cluster that holds the Cluster API objects. Empty if that is the cluster being scaled.
std::optional<kubernetes::ClientOptions> management_cluster(const Options& options);

}  // namespace nodetide
