#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace nodetide::http {

using Query = std::vector<std::pair<std::string, std::string>>;

// The parts of a URL, still escaped, and without any user name or password.
struct Url {
  std::string scheme;
  // In lower case. An IPv6 address keeps its brackets.
  std::string host;
  // Empty unless the URL gives one.
  std::string port;
  std::string path;
  std::string query;

  [[nodiscard]] std::string authority() const { return port.empty() ? host : host + ":" + port; }
  [[nodiscard]] std::string origin() const { return scheme + "://" + authority(); }
};

std::optional<Url> parse_url(const std::string& text);

// Percent-encodes all but letters, digits and "-._~".
std::string escape(std::string_view text);
// "a=1&b=2", and back.
std::string format_query(const Query& query);
Query parse_query(std::string_view text);

// For the parts of HTTP that ignore case.
std::string lower_case(std::string_view text);

}  // namespace nodetide::http
