#pragma once

#include <string>
#include <vector>

#include "bus/nats/options.hpp"
#include "tools/nodetide/flags/options.hpp"

// What the command lines of agents and hubs share.
namespace nodetide {

// The --nats-* flags, and then `others`. The URL's default is the variable NATS_URL.
std::vector<ExtraFlag> with_nats_flags(nats::Options& nats, const std::vector<ExtraFlag>& others);

// Rejects a URL given without its flag, never echoing it, and warns of any other stray argument.
void judge_words(Options& options);

}  // namespace nodetide
