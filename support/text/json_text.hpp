#pragma once

#include <string>
#include <string_view>

namespace nodetide {

// The text as a JSON string, quotes included. Bytes that are not UTF-8 are replaced.
std::string json_quote(std::string_view text);

}  // namespace nodetide
