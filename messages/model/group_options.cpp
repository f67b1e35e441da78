#include "messages/model/group_options.hpp"

#include <algorithm>

#include "messages/model/settings.hpp"

namespace nodetide {
namespace {

template <class Value>
Value value_in_force(const std::optional<Value>& option, Value flag) {
  return option.value_or(flag);
}

// The cap keeps a time plus two of these from overflowing, which would turn "never" into "now".
Duration value_in_force(const std::optional<Duration>& option, Duration flag) {
  return std::clamp<Duration>(option.value_or(flag), 0s, 24h * 365 * 100);
}

}  // namespace

GroupPolicy::GroupPolicy(const Settings& settings, const GroupOptions& options) {
#define NODETIDE_MERGE_OPTION(Type, field, stored, part, flag) \
  field = value_in_force(options.field, settings.part.field);
  NODETIDE_GROUP_OPTIONS(NODETIDE_MERGE_OPTION)
#undef NODETIDE_MERGE_OPTION
}

}  // namespace nodetide
