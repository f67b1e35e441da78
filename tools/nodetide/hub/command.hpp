#pragma once

#include <string>
#include <vector>

namespace nodetide {

// `nodetide hub`: runs a core for each cluster whose agent it serves, until SIGTERM or SIGINT.
int run_hub(const std::vector<std::string>& arguments);

}  // namespace nodetide
