#pragma once

#include <string>
#include <vector>

#include "messages/model/settings.hpp"
#include "messages/protocol/commands.hpp"
#include "messages/protocol/sources.hpp"

// Checks what the edge supports, since it may be of another release. A feature that needs a newer kind, command or
// field than release 0.1.0 had must check `Settings::edge`, and stay off if that lacks it.
namespace nodetide {

bool watches(const EdgeCapabilities& edge, Source source);
// The sources of a later release, which this one leaves out.
std::vector<std::string> unknown_sources(const EdgeCapabilities& edge);

// What the edge would not understand: the command's name, or a field that is set, as "RemoveMachines.departures.lost".
// Empty if there is nothing.
std::string unknown_part(const EdgeCapabilities& edge, const Action& action);
inline bool knows(const EdgeCapabilities& edge, const Action& action) { return unknown_part(edge, action).empty(); }

// Whether the action targets a group or a node.
bool changes_the_cluster(const Action& action);

}  // namespace nodetide
