#pragma once

#include "bus/recording/reader.hpp"

namespace nodetide {

// The loader to give a recording::Reader.
std::shared_ptr<const recording::SavedCore> load_core(recording::Decoder& decoder, const recording::JsonValue& json);

// All that the core knew of the cluster, as the events that would tell it to a new one: an Observed for each object.
std::vector<Event> objects_in(const recording::Checkpoint& checkpoint);

}  // namespace nodetide
