#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "messages/codec/json.hpp"

namespace nodetide {

inline constexpr std::size_t largest_yaml_bytes = std::size_t{16} << 20U;
inline constexpr std::size_t deepest_yaml_nesting = 64;
// Values that aliases may add to one input. Long strings count as several.
inline constexpr std::size_t most_yaml_alias_values = 200'000;

struct YamlDocument {
  Json value;
  // The line of each value, by JSON pointer ("" is the root).
  std::map<std::string, int> lines;

  // The line of this value, or of its nearest parent that has one.
  [[nodiscard]] int line_of(std::string pointer) const;
};

enum class Scalars : std::uint8_t { Typed, AsWritten };

// Reads YAML or JSON as people save it: BOM, UTF-16, CRLF, comments, anchors, merge keys, several documents (empty
// ones are dropped). Plain scalars become numbers, booleans and null as for kubectl. `origin` names the input in
// errors. Throws InputError with the line and the cause, also for duplicate keys and past the limits on size, nesting
// and alias expansion.
std::vector<YamlDocument> parse_yaml(std::string_view text, std::string_view origin, Scalars scalars = Scalars::Typed);

}  // namespace nodetide
