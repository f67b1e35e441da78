#pragma once

#include "providers/overrides/rule.hpp"
#include "support/text/field.hpp"

namespace nodetide::overrides {

inline constexpr int newest_version = 1;

// The key `groups` of the group ConfigMap, as docs/configuration.md describes it. Throws InputError with the line,
// the key and the fix.
Rules read_rules(std::string_view yaml);

// For the price expander: throws an InputError that says how to give prices, unless this text of the key `groups`
// has some. No text stands for no ConfigMap.
void require_prices(const std::optional<std::string>& yaml, const ObjectName& config_map);

// A map whose keys are the names of the flags that they override.
GroupOptions read_options(const Field& field);

}  // namespace nodetide::overrides
