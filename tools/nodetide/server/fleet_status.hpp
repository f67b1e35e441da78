#pragma once

#include "bus/quota/use.hpp"
#include "messages/codec/record.hpp"
#include "tools/nodetide/server/protocol.hpp"

namespace nodetide::server {

// `Unreachable`: its hub does not answer. `Away`: no hub runs a core for it.
NODETIDE_ENUM(ClusterState, Live, Stale, Loading, Unreachable, Away);

struct ClusterRow {
  std::string cluster;
  std::string hub;
  ClusterState state = ClusterState::Away;
  // These are known only for a cluster that is live or stale.
  int groups = 0;
  int nodes = 0;
  int ready = 0;
  int arriving = 0;
  int unneeded = 0;
  int pending_pods = 0;
  int parked = 0;
  int rejected_configs = 0;
  // For how long it has been stale or away, if that is known.
  std::int64_t stale_seconds = 0;
  NODETIDE_RECORD(ClusterRow, cluster, hub, state, groups, nodes, ready, arriving, unneeded, pending_pods, parked,
                  rejected_configs, stale_seconds);
};

// The route `status` for the whole fleet. Throws InputError.
Response fleet_status(const Request& request, const std::vector<ClusterRow>& clusters, const quota::FleetUse& use);
// Lines for a terminal on one cluster's part in each limit. Empty if it has none.
std::string shares_table(const quota::FleetUse& use, const std::string& cluster);

}  // namespace nodetide::server
