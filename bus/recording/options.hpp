#pragma once

#include <cstdint>
#include <string>

#include "messages/model/time.hpp"

namespace nodetide::recording {

struct RecordOptions {
  // The live file. Empty for no recording.
  std::string path;
  // A new file begins once the live one has grown by this much since its checkpoint, or covers this long.
  std::uint64_t file_bytes = std::uint64_t{128} << 20U;
  Duration file_age = 24h;
  // For the live file and the rotated ones together.
  std::uint64_t total_bytes = std::uint64_t{1} << 30U;
};

}  // namespace nodetide::recording
