#include "support/text/file.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "messages/model/text.hpp"
#include "support/text/encoding.hpp"

namespace nodetide {

std::string read_file(const std::string& path, std::size_t limit_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  // In pieces, because pipes and devices do not tell their size.
  std::array<char, 16384> piece{};
  while (file) {
    file.read(piece.data(), piece.size());
    bytes.append(piece.data(), static_cast<std::size_t>(file.gcount()));
    if (bytes.size() > limit_bytes) {
      throw InputError(
          fmt::format("{} is larger than the limit of {} bytes; is it the right file?", path, limit_bytes));
    }
  }
  if (!file.eof()) {
    const std::error_code cause(errno, std::generic_category());
    throw InputError(fmt::format("cannot read {}: {}", path, cause.message()));
  }
  return bytes;
}

std::string read_trimmed_text(const std::string& path, std::size_t limit_bytes) {
  return std::string(trim(decode_text(read_file(path, limit_bytes))));
}

}  // namespace nodetide
