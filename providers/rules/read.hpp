#pragma once

#include "providers/rules/rule.hpp"
#include "providers/text/field.hpp"

namespace nodetide::rules {

inline constexpr int newest_version = 1;

// The key `groups` of the group ConfigMap, as docs/configuration.md describes it. Throws InputError with the line,
// the key and the fix.
Rules read_rules(std::string_view yaml);

// A map whose keys are the names of the flags that they override.
GroupOptions read_options(const Field& field);

}  // namespace nodetide::rules
