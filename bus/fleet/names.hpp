#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "messages/model/ids.hpp"

// The identities in a fleet, and their NATS subjects. deploy/nats/nats-server.conf restricts each to its own.
namespace nodetide::fleet {

using ClusterName = Id<std::string, struct ClusterNameTag>;
// New for each start of a hub.
using HubId = Id<std::string, struct HubIdTag>;

inline constexpr std::size_t longest_name = 100;
inline constexpr std::size_t most_clusters = 2000;

// Letters, digits, '-', '_' and '.', beginning with a letter or a digit.
bool is_valid_name(std::string_view name);

// Agent to all hubs.
inline constexpr const char* all_hellos = "nodetide.hello.*";
std::string hello_subject(const ClusterName& cluster);
// The sender is taken from the subject, because the NATS server enforces who may publish there.
std::optional<ClusterName> sender_of_hello(std::string_view subject);
// Agent to one hub, and hubs to agent.
std::string events_subject(const ClusterName& cluster, const HubId& hub);
std::string commands_subject(const ClusterName& cluster);
// Between hubs.
std::string questions_subject(const HubId& hub);
std::string answers_subject(const HubId& hub);

}  // namespace nodetide::fleet
