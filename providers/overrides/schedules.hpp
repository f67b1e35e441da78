#pragma once

#include <optional>

#include "messages/model/schedule.hpp"
#include "support/text/field.hpp"

namespace nodetide::overrides {

// From the keys `schedule`, `duration` and `timeZone` of this map, if it has them. Throws InputError.
std::optional<Schedule> read_schedule(const Field& field);

}  // namespace nodetide::overrides
