#include "test/simulation/checker/measures.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace nodetide::checking {

std::int64_t Measure::of(const Resources& capacity, const Labels& labels) const {
  for (const auto& [key, wanted] : only) {
    const std::string* value = labels.find(key);
    if (value == nullptr || *value != wanted) return 0;
  }
  return resource.empty() ? 1 : capacity.get(resource);
}

Range Measure::of(const Group& group, const simulated::GroupSpec& spec) const {
  const std::int64_t declared = of(group.declared.resources, group.declared.labels);
  const std::int64_t real = of(spec.node.capacity, spec.node.labels);
  return {std::min(declared, real), std::max(declared, real)};
}

std::string Measure::spelled(std::int64_t amount) const { return fmt::format("{} {}", amount / scale, unit); }

std::vector<Measure> measures_of(const Limits& limits, const Settings& settings) {
  std::vector<Measure> measures{{"cores", "cpu", 1000, {limits.cores.min * 1000, limits.cores.max * 1000}},
                                {"GiB of memory", "memory", std::int64_t{1} << 30U, limits.memory_bytes}};
  if (limits.max_nodes) measures.push_back({.unit = "nodes", .range = {0, *limits.max_nodes}});
  for (const auto& [type, range] : limits.gpus) {
    measures.push_back({type + " GPUs", "nvidia.com/gpu", 1, range, {{settings.nodes.gpu_label, type}}});
  }
  return measures;
}

}  // namespace nodetide::checking
