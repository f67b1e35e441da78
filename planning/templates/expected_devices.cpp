#include "planning/templates/expected_devices.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

namespace nodetide {
namespace {

std::int64_t usable_devices(const Node* node) {
  std::int64_t count = 0;
  for (const Shared<DevicePool>& pool : pools_of(*node)) count += pool->problem ? 0 : std::ssize(pool->devices);
  return count;
}

std::ptrdiff_t usable_pools(std::span<const Shared<DevicePool>> pools, const std::string& driver) {
  return std::ranges::count_if(pools, [&](const auto& pool) { return pool->driver == driver && !pool->problem; });
}

bool names_one_device(std::string_view attribute) {
  std::string name(attribute.substr(attribute.find('/') + 1));
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  constexpr auto endings = std::to_array<std::string_view>({"uuid", "guid", "serial", "serialnumber", "macaddress"});
  return name == "uid" || name == "mac" || name == "ipv4" || name == "ipv6" ||
         std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

bool publishes(const Node& node, const std::string& attribute, const DeviceAttribute& value) {
  return std::ranges::any_of(pools_of(node), [&](const Shared<DevicePool>& pool) {
    return std::ranges::any_of(pool->devices, [&](const Device& device) {
      const DeviceAttribute* own = device.attributes.find(attribute);
      return own != nullptr && *own == value;
    });
  });
}

// How many of the values of its first devices the nodes publish. It is highest for the model that most of them have.
std::ptrdiff_t likeness(const Node& node, const std::vector<const Node*>& nodes) {
  std::ptrdiff_t shared = 0;
  for (const Shared<DevicePool>& pool : pools_of(node)) {
    if (pool->devices.empty()) continue;
    for (const auto& [name, value] : pool->devices.front().attributes)
      shared += std::ranges::count_if(nodes, [&](const Node* other) { return publishes(*other, name, value); });
  }
  return shared;
}

// `peers` have as many devices. One that differs proves nothing, since a group may mix two models.
bool is_peculiar(const std::string& attribute, const DeviceAttribute& value, const Node& sample,
                 const std::vector<const Node*>& peers) {
  if (value.kind != AttributeKind::String) return false;
  if (names_one_device(attribute) || value.text == sample.name.value) return true;
  return peers.size() > 1 &&
         std::ranges::none_of(peers, [&](const Node* peer) { return publishes(*peer, attribute, value); });
}

}  // namespace

DevicePools typical_devices(std::span<const Node* const> nodes) {
  constexpr std::size_t most_peers = 4;
  DevicePools pools;
  if (nodes.empty()) return pools;
  const std::int64_t count = usable_devices(std::ranges::max(nodes, {}, usable_devices));
  if (count == 0) return pools;
  std::vector<const Node*> peers;
  for (const Node* node : nodes) {
    if (peers.size() <= most_peers && usable_devices(node) == count) peers.push_back(node);
  }
  const Node* sample = std::ranges::max(peers, {}, [&](const Node* node) { return likeness(*node, peers); });
  std::erase(peers, sample);
  // Equal values get equal stand-ins, so that constraints still see which devices belong together.
  std::map<std::string, std::size_t> stand_ins;
  for (const Shared<DevicePool>& published : pools_of(*sample)) {
    if (published->problem) continue;
    DevicePool pool = *published;
    pool.name = "~" + std::to_string(pools.size());
    pool.expected = true;
    for (Device& device : pool.devices) {
      device.taints.clear();
      for (const auto& [name, value] : device.attributes) {
        if (!is_peculiar(name, value, *sample, peers)) continue;
        const std::size_t number = stand_ins.try_emplace(value.text, stand_ins.size()).first->second;
        device.attributes[name].text = "~" + std::to_string(number);
      }
    }
    pools.push_back(share(std::move(pool)));
  }
  return pools;
}

void add_missing_drivers(DevicePools& pools, std::span<const Shared<DevicePool>> more) {
  const DevicePools before = pools;
  for (const Shared<DevicePool>& pool : more) {
    if (usable_pools(before, pool->driver) == 0) pools.push_back(pool);
  }
}

void add_missing_drivers(DevicePools& pools, const std::vector<DevicePool>& declared) {
  for (const DevicePool& pool : declared) {
    if (usable_pools(pools, pool.driver) > 0) continue;
    pools.push_back(share(DevicePool{pool.driver, "~declared", pool.devices, pool.counter_sets, {}, true}));
  }
}

void expect_devices(Node& node, const Node& expected, const DeviceCatalog& catalog) {
  const std::span<const Shared<DevicePool>> wanted = pools_of(expected);
  const std::span<const Shared<DevicePool>> published = pools_of(node);
  DevicePools pools(published.begin(), published.end());
  std::erase_if(pools, [](const Shared<DevicePool>& pool) { return pool->problem.holds(); });
  const std::size_t usable = pools.size();
  for (const Shared<DevicePool>& pool : wanted) {
    if (usable_pools(pools, pool->driver) < usable_pools(wanted, pool->driver)) pools.push_back(pool);
  }
  if (pools.size() > usable) catalog.equip(node, std::move(pools));
}

}  // namespace nodetide
