#pragma once

#include "tools/nodetide/import/import.hpp"

// The group and priority ConfigMaps. Both functions take observations in order of time, and throw InputError.
namespace nodetide::importer {

// If several namespaces have one of the two, drops all but that of nodetide's own.
void choose_config_maps(std::vector<Observation>& observations, const ImportOptions& options);
// Applies each version of the group ConfigMap to the groups of its time, as a running nodetide would have.
void apply_group_config(const std::vector<Observation>& observations, Imported& imported);

}  // namespace nodetide::importer
