#pragma once

#include <string>
#include <vector>

namespace nodetide::recording {

// The files of one recording.
struct Parts {
  // Oldest first, and never none.
  std::vector<std::string> files;
  // Warnings about files that were left out.
  std::vector<std::string> warnings;

  // For messages: the newest file's.
  [[nodiscard]] const std::string& name() const { return files.back(); }
};

// A single name selects that file and the rotated ones before it. Several names select just those, in any order. Throws
// InputError.
Parts find_parts(const std::vector<std::string>& names);

}  // namespace nodetide::recording
