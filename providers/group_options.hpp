#pragma once

#include <string_view>

#include "messages/model/group_options.hpp"

namespace nodetide {

// Sets an option by its name in annotations and tags, such as "scaledownunneededtime". Both texts are in lower case.
// Returns nothing if it took the text, or else what the user should write.
std::string_view take_named_option(std::string_view name, std::string_view text, GroupOptions& options);

}  // namespace nodetide
