#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/protocol/commands.hpp"

// What agents and hubs say to each other about fleet limits. docs/fleet-limits.md argues why it is safe.
namespace nodetide::quota {

using GrantId = Id<std::uint64_t, struct GrantIdTag>;
// One unbroken history of the ledger. Another begins whenever some of it may have been lost.
using Lineage = Id<std::uint64_t, struct LineageTag>;

inline constexpr std::size_t most_limits = 64;
inline constexpr std::size_t most_clusters = 2000;
inline constexpr std::size_t largest_message_bytes = std::size_t{512} << 10U;
// Sums over every cluster cannot overflow.
inline constexpr std::int64_t largest_amount = std::int64_t{1} << 51;

bool is_cluster_name(std::string_view text);

// Where a grant comes from.
struct Stamp {
  GrantId id;
  // Empty if no ledger knows of it.
  Lineage lineage;
  // The ledger's serial when it was made.
  std::uint64_t serial = 0;
  NODETIDE_STORED_RECORD(Stamp, "Stamp", (id, "id"), (lineage, "lineage"), (serial, "serial"));
};

// Hub to agent. An agent accepts it only in place of the grant that it names, so a late one is ignored.
struct Grant {
  Stamp stamp;
  GrantId replaces;
  std::vector<FleetShare> shares;
  // Every cluster that may hold a share, sorted. A ledger that is made anew waits for all of them.
  std::vector<std::string> roster;
  NODETIDE_STORED_RECORD(Grant, "Grant", (stamp, "stamp"), (replaces, "replaces"), (shares, "shares"),
                         (roster, "roster"));
};

// Agent to hub.
struct Report {
  Labels labels;
  Stamp held;
  // Whether it holds any share, and whether a hub has answered it since it started.
  bool limited = false;
  bool answered = false;
  std::vector<std::string> roster;
  // Reported by a core that knows the grant held.
  std::optional<std::vector<ShareUse>> uses;
  // `uses` is complete: no scale-up of an earlier core can still take effect.
  bool settled = false;
  NODETIDE_STORED_RECORD(Report, "Report", (labels, "labels"), (held, "held"), (limited, "limited"),
                         (answered, "answered"), (roster, "roster"), (uses, "uses"), (settled, "settled"));
};

std::string to_text(const Grant& grant);
std::string to_text(const Report& report);
// These throw InputError.
Grant read_grant(std::string_view text);
Report read_report(std::string_view text);

}  // namespace nodetide::quota
