#pragma once

// Free-form JSON, as other systems send it. Records go through document.hpp.
// Heavy: include it only where such a document is read or built.

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "messages/model/text.hpp"

namespace nodetide {

using Json = nlohmann::json;

// Compact text. Bytes that are not UTF-8 are replaced, so that no name from outside can make it throw.
std::string dump_json(const Json& json);
// Refuses nesting deeper than any message has. Throws InputError.
Json parse_json(std::string_view text);

}  // namespace nodetide
