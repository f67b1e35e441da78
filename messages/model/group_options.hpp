#pragma once

#include <optional>
#include <string_view>

#include "messages/codec/record.hpp"
#include "messages/model/time.hpp"

// The flags that a single group may override. A row has the option's type, its field, its stored name, the part of
// `Settings` that has a field of the same name, and its flag. A double is a share from 0 to 1.
//
// The group ConfigMap and scenario files use the flag's name. Annotations and tags use it without its dashes.
#define NODETIDE_GROUP_OPTIONS(OPTION)                                                                              \
  OPTION(double, utilization_threshold, "utilization_threshold", scale_down, "scale-down-utilization-threshold")    \
  OPTION(double, gpu_utilization_threshold, "gpu_utilization_threshold", scale_down,                                \
         "scale-down-gpu-utilization-threshold")                                                                    \
  OPTION(Duration, unneeded_time, "unneeded_time", scale_down, "scale-down-unneeded-time")                          \
  OPTION(Duration, unready_time, "unready_time", scale_down, "scale-down-unready-time")                             \
  OPTION(Duration, provision_time, "provision_time", nodes, "max-node-provision-time")                              \
  OPTION(Duration, startup_time, "startup_time", nodes, "max-node-startup-time")                                    \
  OPTION(Duration, delay_after_add, "delay_after_add", scale_down, "scale-down-delay-after-add")                    \
  OPTION(Duration, delay_after_delete, "delay_after_delete", scale_down, "scale-down-delay-after-delete")           \
  OPTION(Duration, delay_after_failure, "delay_after_failure", scale_down, "scale-down-delay-after-failure")        \
  OPTION(bool, ignore_daemon_utilization, "ignore_daemon_utilization", scale_down, "ignore-daemonsets-utilization") \
  OPTION(bool, consolidate, "consolidate", scale_down, "consolidate")                                               \
  OPTION(Duration, max_node_age, "max_node_age", scale_down, "max-node-age")

namespace nodetide {

struct Settings;

// What one group overrides.
struct GroupOptions {
#define NODETIDE_OPTION_FIELD(Type, field, ...) std::optional<Type> field;
  NODETIDE_GROUP_OPTIONS(NODETIDE_OPTION_FIELD)
#undef NODETIDE_OPTION_FIELD

  // Calls `visit(flag, field)` for each option.
  template <class Visitor>
  void visit_by_flag(const Visitor& visit){
#define NODETIDE_VISIT_OPTION(Type, field, stored, part, flag) visit(std::string_view(flag), field);
      NODETIDE_GROUP_OPTIONS(NODETIDE_VISIT_OPTION)
#undef NODETIDE_VISIT_OPTION
  }

#define NODETIDE_STORED_OPTION(Type, field, stored, ...) (field, stored),
  NODETIDE_STORED_RECORD(GroupOptions, "GroupOptions", NODETIDE_GROUP_OPTIONS(NODETIDE_STORED_OPTION));
#undef NODETIDE_STORED_OPTION
};

// The values in force for one group: its own options, and the flags for the rest.
struct GroupPolicy {
  GroupPolicy(const Settings& settings, const GroupOptions& options);
  bool operator==(const GroupPolicy&) const = default;

#define NODETIDE_POLICY_FIELD(Type, field, ...) Type field = {};
  NODETIDE_GROUP_OPTIONS(NODETIDE_POLICY_FIELD)
#undef NODETIDE_POLICY_FIELD
};

// Each option's flag, under the name of its field.
namespace option_flag {
#define NODETIDE_OPTION_FLAG(Type, field, stored, part, flag) inline constexpr std::string_view field = flag;
NODETIDE_GROUP_OPTIONS(NODETIDE_OPTION_FLAG)
#undef NODETIDE_OPTION_FLAG
}  // namespace option_flag

}  // namespace nodetide
