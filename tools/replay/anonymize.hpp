#pragma once

#include <string>

namespace nodetide::replaying {

// Writes a copy with other names, and checks step by step that the core decides the same on it.
// Returns the reader's warning. Throws InputError, and then leaves no copy.
std::string anonymize(const std::string& path, const std::string& copy_path);

}  // namespace nodetide::replaying
