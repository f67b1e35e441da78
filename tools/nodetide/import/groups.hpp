#pragma once

#include "tools/nodetide/import/import.hpp"

// Both take sightings in order of time, and add the events of Source::Groups.
namespace nodetide::importer {

// Does nothing and returns false if no Cluster API object asks to be scaled.
bool add_cluster_api_groups(const std::vector<Observation>& observations, const ImportOptions& options,
                            Imported& imported);
// Each node stands for a machine, and the target is whatever there is. Throws InputError if no node has such a label.
void add_labelled_groups(const std::vector<Observation>& observations, const ImportOptions& options,
                         Imported& imported);

}  // namespace nodetide::importer
