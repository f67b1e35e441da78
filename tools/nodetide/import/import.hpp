#pragma once

#include "providers/clusterapi/provider.hpp"
#include "tools/nodetide/flags/options.hpp"
#include "tools/nodetide/import/intake.hpp"

namespace nodetide::importer {

struct ImportOptions {
  clusterapi::Options cluster_api;
  // The node label whose values are the groups. Empty for Cluster API's groups, or else for a well-known label.
  std::string group_label;
  // For groups from labels: their bounds, and how long a machine takes until its node registers.
  std::vector<StaticGroup> bounds;
  Duration boot_time = 1min;
  // The shortest time that the recording covers. By default an hour if nothing changes, and else that of the input.
  std::optional<Duration> duration;
  // Its namespace also tells which priority ConfigMap counts.
  ObjectName group_config_map{Options{}.namespace_name, Options{}.group_config_map};
};

// A recording in the making.
struct Imported {
  Time start;
  Time end;
  // In order of time. Those at `start` end with every source turning live.
  std::vector<TimedEvent> events;
  // What the user should know: what was read, skipped and assumed.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

// Throws InputError.
Imported assemble(ImportedObjects harvest, const ImportOptions& options);

// The file must not exist, and is not left behind on failure. Throws InputError.
void write_recording(const Imported& imported, const Options& options, const std::string& path);

}  // namespace nodetide::importer
