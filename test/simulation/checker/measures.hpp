#pragma once

#include <string>
#include <vector>

#include "messages/model/settings.hpp"
#include "providers/simulated/group_spec.hpp"

namespace nodetide::checking {

// A quantity with a cluster-wide limit: nodes, cores, memory, or GPUs of one type.
struct Measure {
  [[nodiscard]] std::int64_t of(const Resources& capacity, const Labels& labels) const;
  // What a machine of the group adds: the lesser and the greater of what is declared and what it really has.
  [[nodiscard]] Range of(const Group& group, const simulated::GroupSpec& spec) const;
  [[nodiscard]] std::string spelled(std::int64_t amount) const;

  std::string unit;
  // Empty for nodes.
  std::string resource;
  // How many of the resource's own units make one `unit`.
  std::int64_t scale = 1;
  Range range;
  // Only nodes with these labels count.
  Labels only;
};

std::vector<Measure> measures_of(const Limits& limits, const Settings& settings);

}  // namespace nodetide::checking
