#pragma once

#include <string>
#include <vector>

#include "bus/recording/parts.hpp"

namespace nodetide::replaying {

// Writes a copy with other names, and checks step by step that the core decides the same on it.
// Returns the reader's warnings. Throws InputError, and then leaves no copy.
std::vector<std::string> anonymize(const recording::Parts& parts, const std::string& copy_path);

}  // namespace nodetide::replaying
