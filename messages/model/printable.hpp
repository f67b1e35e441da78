#pragma once

#include <string>
#include <string_view>

namespace nodetide {

// Appends the text with JSON's escapes for control characters, and a mark for each byte that is not UTF-8.
void append_escaped(std::string& line, std::string_view text, bool in_quotes);
// The same, as one line that no terminal will obey.
std::string printable(std::string_view text);

}  // namespace nodetide
