#pragma once

#include <cstdint>

namespace nodetide {

// The values of Kubernetes' two built-in priority classes.
inline constexpr std::int32_t cluster_critical_priority = 2'000'000'000;
inline constexpr std::int32_t node_critical_priority = 2'000'001'000;

}  // namespace nodetide
