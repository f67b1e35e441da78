#pragma once

#include <string>
#include <vector>

namespace nodetide {

// `nodetide agent`: the edge of one cluster, with its core on a hub. It ends as `run` does.
int run_agent(const std::vector<std::string>& arguments);

}  // namespace nodetide
