#pragma once

#include <optional>
#include <string_view>

#include "tools/nodetide/server/protocol.hpp"

namespace nodetide::server {

// The file of the web page at this path, if there is one. They hold nothing of the cluster.
std::optional<Response> page_file(std::string_view path);

}  // namespace nodetide::server
