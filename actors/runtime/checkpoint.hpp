#pragma once

#include "bus/recording/reader.hpp"

namespace nodetide {

// The loader to give a recording::Reader. It returns null for the state of actors that had other fields than today's:
// with some of them at their defaults, the rest could contradict them. A checkpoint's events rebuild the core then.
std::shared_ptr<const recording::SavedCore> load_core(recording::Decoder& decoder, const recording::JsonValue& json);

}  // namespace nodetide
