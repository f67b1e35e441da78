#pragma once

#include <string_view>

#include "messages/model/group.hpp"

namespace nodetide {

// Sets an option by upstream's name for it, such as "scaledownunneededtime". Both texts are in lower case. Returns what
// it wants instead, or nothing if it took the text.
std::string_view take_named_option(std::string_view name, std::string_view text, GroupOptions& options);

}  // namespace nodetide
