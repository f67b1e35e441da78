#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace nodetide::http {

std::string encode_base64(std::string_view bytes);
// White space is skipped.
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace nodetide::http
