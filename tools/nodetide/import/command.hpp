#pragma once

#include <string>
#include <vector>

namespace nodetide {

// nodetide import FILE... --output=OUT [flags]
int import_files(const std::vector<std::string>& arguments);

}  // namespace nodetide
