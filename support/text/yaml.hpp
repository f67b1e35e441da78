#pragma once

#include <string_view>
#include <vector>

#include "messages/codec/json.hpp"
#include "support/text/document.hpp"

namespace nodetide {

inline constexpr std::size_t largest_yaml_bytes = std::size_t{16} << 20U;
// Values that aliases may add to one input. Long strings count as several.
inline constexpr std::size_t most_yaml_alias_values = 200'000;

// Reads YAML or JSON as people save it: any Unicode encoding, CRLF, comments, anchors, merge keys, several documents
// (empty ones are dropped). The members of each map are sorted by name. `origin` names the input in errors. Throws
// InputError with the line and the cause, also for duplicate keys and past the limits on size, nesting and aliases.
std::vector<Document> parse_yaml(std::string_view bytes, std::string_view origin);

// Literals become numbers and booleans as they do for kubectl.
Json json_of(const Document& document);

}  // namespace nodetide
