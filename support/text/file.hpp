#pragma once

#include <cstddef>
#include <string>

namespace nodetide {

inline constexpr std::size_t largest_file_bytes = std::size_t{16} << 20U;

// The file's bytes. Throws InputError, naming the file, if it cannot be read or is larger than the limit.
std::string read_file(const std::string& path, std::size_t limit_bytes = largest_file_bytes);
// The same as text, without the blanks around it. For a file that holds one value, such as a token.
std::string read_trimmed_text(const std::string& path, std::size_t limit_bytes);

}  // namespace nodetide
