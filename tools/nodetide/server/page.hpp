#pragma once

#include <optional>
#include <string_view>

#include "tools/nodetide/server/protocol.hpp"

namespace nodetide::server {

// The web page's static file at this path, if any. These files hold no cluster data.
std::optional<Response> page_file(std::string_view path);

}  // namespace nodetide::server
