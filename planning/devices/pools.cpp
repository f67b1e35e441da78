#include "planning/devices/pools.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace nodetide {
namespace {

std::string find_invalid_device(const DevicePool& pool) {
  std::set<std::string_view> names;
  for (const Device& device : pool.devices) {
    if (!names.insert(device.name).second) return "lists device " + device.name + " twice";
    for (const auto& [set, drawn] : device.counters) {
      const DeviceAmounts* offered = pool.counter_sets.find(set);
      const auto is_offered = [&](const DeviceAmounts::Entry& counter) { return offered->contains(counter.first); };
      if (offered == nullptr || !std::ranges::all_of(drawn, is_offered))
        return "lacks a counter that device " + device.name + " draws on";
    }
  }
  return {};
}

// Slices that only hold counters say nothing about where the devices are.
NodeName sole_node(const std::vector<const DeviceSlice*>& slices) {
  std::set<NodeName> nodes;
  for (const DeviceSlice* slice : slices) {
    for (const Device& device : slice->devices) nodes.insert(device.reach.value_or(slice->reach).node);
  }
  if (nodes.empty()) return slices.front()->reach.node;
  return nodes.size() == 1 ? *nodes.begin() : NodeName();
}

}  // namespace

PublishedPool assemble_pool(std::span<const DeviceSlice* const> slices) {
  const std::int64_t generation = std::ranges::max(slices, {}, &DeviceSlice::generation)->generation;
  std::vector<const DeviceSlice*> newest(slices.begin(), slices.end());
  std::erase_if(newest, [&](const DeviceSlice* slice) { return slice->generation != generation; });

  const NodeName node = sole_node(newest);
  DevicePool pool{.driver = newest.front()->driver, .name = newest.front()->pool};
  std::string flaw;
  for (const DeviceSlice* slice : newest) {
    if (slice->problem) flaw = "has a slice that is not understood: " + slice->problem.why();
    for (const Device& device : slice->devices) {
      pool.devices.push_back(device);
      pool.devices.back().reach = node.empty() ? std::optional(device.reach.value_or(slice->reach)) : std::nullopt;
    }
    for (const auto& [name, counters] : slice->counter_sets) {
      if (pool.counter_sets.contains(name)) flaw = "lists counter set " + name + " twice";
      pool.counter_sets[name] = counters;
    }
  }
  if (const std::int64_t announced = newest.front()->pool_slices; std::ssize(newest) != announced)
    flaw = fmt::format("has {} of its {} slices", newest.size(), announced);
  if (flaw.empty()) flaw = find_invalid_device(pool);
  if (!flaw.empty()) pool.problem = Impediment(fmt::format("pool {} of {} {}", pool.name, pool.driver, flaw));
  return {share(std::move(pool)), node};
}

std::int64_t count_gpus(const DevicePool& pool) {
  if (!pool.driver.starts_with("gpu.")) return 0;
  const std::string parent_attribute = pool.driver + "/parentUUID";
  // A GPU that can be split is a counter set. One that has been split is the parent of its parts.
  std::set<std::string_view> gpus;
  for (const Device& device : pool.devices) {
    if (!device.counters.empty())
      gpus.insert(device.counters.begin()->first);
    else if (const DeviceAttribute* parent = device.attributes.find(parent_attribute))
      gpus.insert(parent->text);
    else
      gpus.insert(device.name);
  }
  return std::ssize(gpus);
}

std::span<const Shared<DevicePool>> pools_of(const Node& node) {
  if (!node.devices) return {};
  return node.devices->pools;
}

std::int64_t count_devices(const Node& node, std::string_view driver) {
  std::int64_t count = 0;
  for (const Shared<DevicePool>& pool : pools_of(node)) {
    if (pool->driver == driver && !pool->problem) count += std::ssize(pool->devices);
  }
  return count;
}

void strip_devices(Node& node) {
  if (!node.devices) return;
  for (const std::string& resource : node.devices->served) node.allocatable.other.erase(resource);
  node.devices = {};
}

std::string allocated_name(const DevicePool& pool, const NodeName& node) {
  return pool.expected ? pool.name + "@" + node.value : pool.name;
}

}  // namespace nodetide
