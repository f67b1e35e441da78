#pragma once

#include "messages/protocol/decision.hpp"

namespace nodetide {

// Writes one line, at the level that suits the act.
void log_decision(const Decision& decision);

}  // namespace nodetide
