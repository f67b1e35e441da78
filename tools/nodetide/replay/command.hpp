#pragma once

#include <string>
#include <vector>

namespace nodetide {

// nodetide replay FILE [flags]
int replay(const std::vector<std::string>& arguments);

}  // namespace nodetide
