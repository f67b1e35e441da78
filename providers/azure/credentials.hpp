#pragma once

#include <string>

#include "providers/azure/config.hpp"
#include "providers/cloud/oauth/bearer.hpp"

namespace nodetide::azure {

// Contacts nothing. Throws InputError if a file that it needs cannot be used.
oauth::TokenSource token_source(const Config& config);

// The subscription of the machine that this runs on. Throws CallError.
std::string own_subscription(const Config& config, const cloud::Caller& caller);

}  // namespace nodetide::azure
