#pragma once

#include "bus/nats/options.hpp"
#include "tools/nodetide/flags/options.hpp"

namespace nodetide {

namespace fleet {
struct AgentOptions;
}

// Scales a real cluster until SIGTERM or SIGINT (returns 0) or until the Lease is lost (returns 1). Call it before
// any thread is started. Throws InputError if the credentials or the provider's options cannot be used.
int run(const Options& options);

// The same, as an agent whose core runs on a hub.
int run_for_hubs(const Options& options, const fleet::AgentOptions& agent, const nats::Options& nats);

}  // namespace nodetide
