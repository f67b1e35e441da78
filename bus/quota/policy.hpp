#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "messages/model/selector.hpp"

namespace nodetide::quota {

inline constexpr int newest_policy_version = 1;
inline constexpr std::size_t largest_policy_bytes = std::size_t{128} << 10U;

struct Limit {
  std::string name;
  // As in FleetShare.
  std::string resource;
  std::int64_t most = 0;
  LabelSelector clusters;
  LabelSelector groups;
  static constexpr std::size_t original_fields = 5;
  NODETIDE_STORED_RECORD(Limit, "Limit", (name, "name"), (resource, "resource"), (most, "most"), (clusters, "clusters"),
                         (groups, "groups"));
};

// The fleet limits file, as docs/fleet-limits.md describes it.
struct Policy {
  std::vector<Limit> limits;
  // Clusters that are gone for good, sorted.
  std::vector<std::string> retired;
  NODETIDE_STORED_RECORD(Policy, "Policy", (limits, "limits"), (retired, "retired"));
};

// `origin` names the file in errors. Throws InputError with the line, the key and the fix.
Policy read_policy(std::string_view yaml, const std::string& origin);
Policy load_policy(const std::string& path);

}  // namespace nodetide::quota
