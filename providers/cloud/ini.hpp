#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "messages/model/flat_map.hpp"

namespace nodetide::cloud {

inline constexpr std::size_t largest_ini_bytes = std::size_t{1} << 20U;
inline constexpr std::size_t most_ini_lines = 20'000;

struct IniSection {
  // [Name "label"] or [name label]. The name is in lower case unless the dialect is `Plain`.
  std::string name;
  std::string label;
  int line = 0;
  // Keys are in lower case, and the last of a repeated key wins. A key alone reads as "true".
  Labels values;

  // Empty if it is not there.
  [[nodiscard]] std::string get(std::string_view key) const;
};

// `Quoted` is that of --cloud-config: values may be in double quotes with backslash escapes, and a comment may start
// anywhere outside them. `Plain` is that of AWS's shared files: a comment needs a space before it, and an indented key
// under a key with no value becomes "outer.inner".
enum class IniDialect : std::uint8_t { Quoted, Plain };

// Takes any Unicode encoding and CRLF. Throws InputError with `origin` and the line, and never quotes the text.
std::vector<IniSection> parse_ini(std::string_view bytes, std::string_view origin, IniDialect dialect);
std::vector<IniSection> read_ini(const std::string& path, IniDialect dialect);

}  // namespace nodetide::cloud
