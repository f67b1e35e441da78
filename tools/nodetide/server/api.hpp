#pragma once

#include <string>
#include <string_view>

#include "tools/nodetide/server/board.hpp"
#include "tools/nodetide/server/protocol.hpp"

namespace nodetide::server {

inline constexpr std::string_view api_prefix = "/api/v1/";

// Answers a request whose path begins with the prefix.
Response serve_api(const Board& board, const Request& request, Time now);

// An error in the requested format: JSON, or with `format=text` a sentence. `code` is machine-readable.
Response api_error(const Request& request, int status, std::string_view code, const std::string& message);

}  // namespace nodetide::server
