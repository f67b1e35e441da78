#pragma once

#include <string>
#include <vector>

#include "planning/cluster/snapshot.hpp"

// Pods that stand for room which is wanted ahead of real pods.
namespace nodetide {

// Of all buffers, and again of all requests. Each is placed in every pass of both planners.
inline constexpr int most_foreseen_in_all = 65'536;

// Adds `count` pods, named after the shape's owner and numbered from `first`.
void add_foreseen_pods(std::vector<UnboundPod>& pods, const Shared<PodShape>& shape, int count, Time seen,
                       int first = 0);

// A shape for room that no particular pod will use. `owner` names what wants it, such as "CapacityBuffer web". It
// loses its labels, so that no real pod counts it for spread or is drawn to it, but keeps its rules among its own kind.
Shared<PodShape> spare_shape(PodShape shape, const std::string& owner, const Settings& settings);

inline constexpr std::string_view spare_label = "~spare";
inline bool is_spare(const PodShape& shape) { return shape.labels.contains(spare_label); }

// What wants room for this foreseen pod: "CapacityBuffer shop/web".
std::string wanted_by(const Pod& pod);

}  // namespace nodetide
