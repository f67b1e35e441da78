#pragma once

#include "tools/flags/options.hpp"

namespace nodetide {

// Scales a real cluster until SIGTERM or SIGINT (returns 0) or until the Lease is lost (returns 1). Call it before
// any thread is started. Throws InputError if the credentials or the provider's options cannot be used.
int run(const Options& options);

}  // namespace nodetide
