#pragma once

#include "bus/recording/reader.hpp"

namespace nodetide {

// The loader to give a recording::Reader. It returns null if the actors had other fields when the checkpoint was made,
// since defaults for the missing ones could contradict the rest. The checkpoint's events then rebuild the core.
std::shared_ptr<const recording::SavedCore> load_core(recording::Decoder& decoder, const recording::JsonValue& json);

}  // namespace nodetide
