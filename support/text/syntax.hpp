#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace nodetide {

// Lower-case letters, digits and dashes, and with `dots` also dots, as in namespaces and API groups.
bool is_dns_name(std::string_view text, bool dots);
// A label's key or a resource's name.
bool is_qualified_name(std::string_view text);
// "key=value" as a label, with stray spaces allowed.
std::optional<std::pair<std::string, std::string>> parse_label(std::string_view text);
// A user's value in quotes, cut short if it is long.
std::string excerpt(std::string_view text);

}  // namespace nodetide
