#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "messages/codec/record.hpp"

// How the fleet's limits stand, for status, the web page and metrics. Amounts are in the units of `Resources`.
namespace nodetide::quota {

struct ClusterUse {
  std::string cluster;
  std::int64_t used = 0;
  std::int64_t wanted = 0;
  // The most that it may use under any grant that could still be in force.
  std::int64_t held = 0;
  bool silent = false;
  NODETIDE_STORED_RECORD(ClusterUse, "ClusterUse", (cluster, "cluster"), (used, "used"), (wanted, "wanted"),
                         (held, "held"), (silent, "silent"));
};

struct LimitUse {
  std::string name;
  std::string resource;
  std::int64_t most = 0;
  // Sums over the clusters.
  std::int64_t used = 0;
  std::int64_t wanted = 0;
  std::int64_t held = 0;
  // Why no share of it grows just now, or empty.
  std::string hold;
  std::vector<ClusterUse> clusters;
  NODETIDE_STORED_RECORD(LimitUse, "LimitUse", (name, "name"), (resource, "resource"), (most, "most"), (used, "used"),
                         (wanted, "wanted"), (held, "held"), (hold, "hold"), (clusters, "clusters"));
};

struct FleetUse {
  std::vector<LimitUse> limits;
  // Clusters that have an account in the ledger, whether or not a hub holds them.
  std::vector<std::string> clusters;
  // What is wrong with this hub's limits file, and with the store; each may be empty.
  std::string file_problem;
  std::string store_problem;
  // Clusters that the limits file lists as gone for good.
  std::vector<std::string> retired;
  NODETIDE_STORED_RECORD(FleetUse, "FleetUse", (limits, "limits"), (clusters, "clusters"),
                         (file_problem, "file_problem"), (store_problem, "store_problem"), (retired, "retired"));
};

}  // namespace nodetide::quota
