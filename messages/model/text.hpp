#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace nodetide {

// Something a user wrote cannot be used. The message names the file, flag or object, and the fix.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string_view trim(std::string_view text);
// The trimmed, non-empty pieces of a list, so that stray spaces and trailing separators do no harm.
std::vector<std::string_view> split_list(std::string_view text, char separator = ',');
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
// Base 10, with an optional sign and nothing else around it.
std::optional<std::int64_t> parse_integer(std::string_view text);
// "1 node", "2 nodes".
std::string counted(std::int64_t count, std::string_view noun);

}  // namespace nodetide
