#include "providers/kubernetes/api_status.hpp"

#include <algorithm>

#include "messages/codec/json.hpp"
#include "providers/kubernetes/splitter.hpp"

namespace nodetide::kubernetes {

bool ApiStatus::caused_by(std::string_view cause) const { return std::ranges::find(causes, cause) != causes.end(); }

std::string string_member(std::string_view object, std::string_view key) {
  const std::string_view raw = raw_member(object, key);
  if (!raw.starts_with('"')) return {};
  const Json text = Json::parse(raw, nullptr, false);
  return text.is_string() ? text.get<std::string>() : "";
}

ApiStatus parse_api_status(std::string_view json) {
  constexpr std::size_t longest_message = 1000;
  const std::int64_t code = parse_integer(raw_member(json, "code")).value_or(0);
  ApiStatus status{.code = static_cast<int>(std::clamp<std::int64_t>(code, 0, 999)),
                   .message = string_member(json, "message").substr(0, longest_message)};
  std::string_view causes = raw_member(raw_member(json, "details"), "causes");
  for (std::size_t at = causes.find('{'); at != std::string_view::npos; at = causes.find('{')) {
    const std::string_view cause = causes.substr(at, BracketScanner().scan(causes.substr(at)));
    causes.remove_prefix(at + cause.size());
    status.causes.push_back(string_member(cause, "reason"));
    // This is where an eviction's refusal names the budget.
    const std::string more = string_member(cause, "message");
    if (status.message.find(more) == std::string::npos && status.message.size() + more.size() < longest_message) {
      status.message += " " + more;
    }
  }
  return status;
}

}  // namespace nodetide::kubernetes
