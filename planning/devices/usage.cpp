#include "planning/devices/usage.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "planning/devices/pools.hpp"

namespace nodetide {
namespace {

using Sums = std::map<std::string, double>;

void add_to(Sums& sums, const DeviceAmounts& amounts) {
  for (const auto& [name, amount] : amounts) sums[name] += static_cast<double>(amount.value);
}

double largest_share(const Sums& sums, const DeviceAmounts& whole) {
  double share = 0;
  for (const auto& [name, amount] : whole) {
    if (const auto sum = sums.find(name); sum != sums.end() && amount.value > 0)
      share = std::max(share, sum->second / static_cast<double>(amount.value));
  }
  return std::min(share, 1.0);
}

// Each counter set is one unit, and so is each device that draws on none.
double share_of_pool(const DevicePool& pool, const std::vector<const AllocatedDevice*>& allocated) {
  auto units = static_cast<double>(pool.counter_sets.size());
  double used = 0;
  std::map<std::string, Sums> drawn;
  for (const Device& device : pool.devices) {
    bool whole = false;
    Sums shares;
    for (const AllocatedDevice* each : allocated) {
      if (each->device != device.name || each->pool != pool.name || each->driver != pool.driver) continue;
      whole = whole || !each->share;
      if (each->share) add_to(shares, *each->share);
    }
    if (device.counters.empty()) {
      ++units;
      used += whole ? 1 : largest_share(shares, device.capacity);
    } else if (whole || !shares.empty()) {
      for (const auto& [set, amounts] : device.counters) add_to(drawn[set], amounts);
    }
  }
  for (const auto& [set, whole] : pool.counter_sets) used += largest_share(drawn[set], whole);
  return units > 0 ? used / units : 0;
}

}  // namespace

DeviceUsage device_usage(const Node& node, std::span<const Pod* const> pods, const DeviceLedger& ledger) {
  std::set<ObjectName> claims;
  for (const Pod* pod : pods) {
    for (ObjectName& claim : device_claims_of(*pod)) claims.insert(std::move(claim));
  }
  std::vector<const AllocatedDevice*> allocated;
  for (const ObjectName& claim : claims) {
    const DeviceAllocation* held = ledger.held_by(claim);
    for (std::size_t index = 0; held != nullptr && index < held->devices.size(); ++index) {
      if (!held->devices[index].admin) allocated.push_back(&held->devices[index]);
    }
  }
  DeviceUsage most;
  for (const Shared<DevicePool>& pool : pools_of(node)) {
    if (const double share = allocated.empty() ? 0 : share_of_pool(*pool, allocated); share > most.share)
      most = {share, pool.get()};
  }
  return most;
}

}  // namespace nodetide
