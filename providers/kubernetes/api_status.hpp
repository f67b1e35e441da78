#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nodetide::kubernetes {

// The Status object with which the API server explains a refusal.
struct ApiStatus {
  int code = 0;
  std::string message;
  std::vector<std::string> causes;

  [[nodiscard]] bool caused_by(std::string_view cause) const;
};

// All empty if the text is something else, such as a proxy's error page.
ApiStatus parse_api_status(std::string_view json);

// A string member of a JSON object with its escapes undone, or empty if there is none.
std::string string_member(std::string_view object, std::string_view key);

}  // namespace nodetide::kubernetes
