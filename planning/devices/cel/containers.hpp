#pragma once

#include <optional>

#include "planning/devices/cel/arena.hpp"

namespace nodetide::cel {

bool is_device_field(std::string_view name);

// From keys and values in turn. A repeated key keeps its last value.
Value make_map(std::span<const Value> entries, Arena& arena);
// A device's domains, or one of them, as an ordinary map. Anything else is returned as it is.
Value expand(const Value& value, Arena& arena);
// A list of what a comprehension visits, or an error.
Value range_of(const Value& container, Arena& arena);
// Nothing if the key is absent, or if the container is not one. The value may be an error.
std::optional<Value> look_up(const Value& container, const Value& key, Arena& arena);

}  // namespace nodetide::cel
