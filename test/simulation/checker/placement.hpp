#pragma once

#include "test/simulation/checker/naive_fit.hpp"

namespace nodetide::checking {

// Searches for any way to place all of `pods`, in any order. False only if there is proven to be none. Any of the
// `bystanders` may be put wherever there is room, if that evens out a topology spread or satisfies a pod affinity.
bool may_all_fit(Layout layout, const std::vector<Shared<PodShape>>& pods,
                 const std::vector<Shared<PodShape>>& bystanders);

}  // namespace nodetide::checking
