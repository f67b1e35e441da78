#pragma once

#include "bus/quota/use.hpp"
#include "messages/codec/record.hpp"
#include "messages/protocol/overview.hpp"
#include "tools/nodetide/server/protocol.hpp"

namespace nodetide::server {

// `Unreachable`: its hub does not answer. `Away`: no hub runs a core for it.
NODETIDE_STORED_ENUM(ClusterState, (Live, "Live"), (Stale, "Stale"), (Loading, "Loading"), (Unreachable, "Unreachable"),
                     (Away, "Away"));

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
  // Of its groups that have a price. Clusters may count in different currencies, so these are never summed.
  std::optional<GroupCost> cost;
  NODETIDE_STORED_RECORD(ClusterRow, "ClusterRow", (cluster, "cluster"), (hub, "hub"), (state, "state"),
                         (groups, "groups"), (nodes, "nodes"), (ready, "ready"), (arriving, "arriving"),
                         (unneeded, "unneeded"), (pending_pods, "pending_pods"), (parked, "parked"),
                         (rejected_configs, "rejected_configs"), (stale_seconds, "stale_seconds"), (cost, "cost"));
};

// The route `status` for the whole fleet. Throws InputError.
Response fleet_status(const Request& request, const std::vector<ClusterRow>& clusters, const quota::FleetUse& use);
// A table for a terminal of one cluster's share of each limit. Empty if it has none.
std::string shares_table(const quota::FleetUse& use, const std::string& cluster);

}  // namespace nodetide::server
