#pragma once

#include <prometheus/metric_family.h>

#include <cstdint>
#include <vector>

#include "providers/edge/live_edge.hpp"
#include "tools/server/vitals.hpp"

namespace nodetide::server {

// What waits inside the process just now.
struct Load {
  EdgeCounts edge;
  std::int64_t mailbox_depth = 0;
  // Empty without --record.
  std::optional<RecordingState> recording;
};

using Families = std::vector<prometheus::MetricFamily>;

// The metrics that describe the cluster. `overview` is null on a standby and while loading.
void add_cluster_gauges(Families& families, const Overview* overview, const Limits& limits, bool per_group);
// The metrics that describe this process.
void add_process_gauges(Families& families, const Vitals& vitals, const Load& load, bool dry_run, Time now);

double in_seconds(Duration duration);
// Upstream's word for why a group failed to grow.
std::string failure_label(Cause cause);

}  // namespace nodetide::server
