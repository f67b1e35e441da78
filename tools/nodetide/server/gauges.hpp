#pragma once

#include <prometheus/metric_family.h>

#include <cstdint>
#include <vector>

#include "actors/executor/live_edge.hpp"
#include "bus/quota/use.hpp"
#include "tools/nodetide/server/health.hpp"

namespace nodetide::server {

// The current backlog inside the process.
struct Load {
  EdgeCounts edge;
  std::int64_t mailbox_depth = 0;
  // Empty without --record.
  std::optional<RecordingState> recording;
};

using Families = std::vector<prometheus::MetricFamily>;

// The metrics that describe the cluster. `overview` is null on a standby and while loading.
void add_cluster_gauges(Families& families, const Overview* overview, const Limits& limits, bool per_group);
// Those that describe its core, and the process that has its edge.
void add_core_gauges(Families& families, const Health& health, bool dry_run, Time now);
void add_process_gauges(Families& families, const Health& health, const Load& load);
void add_recording_gauges(Families& families, RecordingState recording);
// Those of a hub that holds this many clusters.
void add_fleet_gauges(Families& families, const quota::FleetUse& use, std::size_t clusters);

double in_seconds(Duration duration);

}  // namespace nodetide::server
