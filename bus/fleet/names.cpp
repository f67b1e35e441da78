#include "bus/fleet/names.hpp"

#include <algorithm>

namespace nodetide::fleet {
namespace {

bool is_alphanumeric(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'); }

// A dot separates the tokens of a NATS subject.
std::string as_word(std::string name) {
  std::ranges::replace(name, '.', '=');
  return name;
}

}  // namespace

bool is_valid_name(std::string_view name) {
  return !name.empty() && name.size() <= longest_name && is_alphanumeric(name.front()) &&
         std::ranges::all_of(name, [](char c) { return is_alphanumeric(c) || c == '-' || c == '_' || c == '.'; });
}

std::string hello_subject(const ClusterName& cluster) { return "nodetide.hello." + as_word(cluster.value); }

std::optional<ClusterName> sender_of_hello(std::string_view subject) {
  std::string name(subject.substr(subject.rfind('.') + 1));
  std::ranges::replace(name, '=', '.');
  return is_valid_name(name) ? std::optional(ClusterName(std::move(name))) : std::nullopt;
}

std::string events_subject(const ClusterName& cluster, const HubId& hub) {
  return "nodetide.events." + as_word(cluster.value) + "." + as_word(hub.value);
}

std::string commands_subject(const ClusterName& cluster) { return "nodetide.commands." + as_word(cluster.value); }
std::string questions_subject(const HubId& hub) { return "nodetide.hubs.questions." + as_word(hub.value); }
std::string answers_subject(const HubId& hub) { return "nodetide.hubs.answers." + as_word(hub.value); }

}  // namespace nodetide::fleet
