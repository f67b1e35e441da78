#pragma once

#include <string>
#include <string_view>

#include "planning/cluster/group_status.hpp"

// A group's cooldowns and backoff, as they are kept in the status ConfigMap.
namespace nodetide {

inline constexpr std::string_view memory_key_prefix = "nodetide.group.";

// A valid ConfigMap key that no other group has.
std::string memory_key(const GroupId& group);
std::string save_memory(const GroupMemory& memory);
// Throws InputError.
GroupMemory load_memory(std::string_view text);

}  // namespace nodetide
