#pragma once

#include <string_view>

#include "messages/protocol/events.hpp"

namespace nodetide::kubernetes {

inline constexpr std::string_view priority_config_name = "cluster-autoscaler-priority-expander";

// Reads the key `priorities` of the priority expander's ConfigMap. Tiers come highest first, and every pattern is
// valid RE2. Throws InputError with `origin`, the line and the cause.
Priorities parse_priorities(std::string_view yaml, std::string_view origin = "priorities");

}  // namespace nodetide::kubernetes
