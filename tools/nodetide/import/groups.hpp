#pragma once

#include "tools/nodetide/import/import.hpp"

// Both take observations in order of time, and add the events of Source::Groups.
namespace nodetide::importer {

// Does nothing and returns false if no Cluster API object has autoscaling enabled.
bool add_cluster_api_groups(const std::vector<Observation>& observations, const ImportOptions& options,
                            Imported& imported);
// One machine per node, and the target size is the node count. Throws InputError if no node has a group label.
void add_labelled_groups(const std::vector<Observation>& observations, const ImportOptions& options,
                         Imported& imported);

}  // namespace nodetide::importer
