#include "test/simulation/checker/preference.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace nodetide::checking {
namespace {

struct Estimate {
  double least = 0;
  double most = 0;
};

// The documented weights: a core counts like 8 GiB of memory, and a GPU like 20 cores.
double cores_worth(const Resources& resources) {
  return static_cast<double>(resources.millicores) / 1000 + static_cast<double>(resources.memory_bytes) / 0x1p33 +
         20 * static_cast<double>(resources.get("nvidia.com/gpu"));
}

// Allowance: a group may be sized by what its provider declares, or by what it really makes.
Estimate size_of(const CheckContext& context, const Group& group) {
  const simulated::NodeSpec& make = context.world.cloud.spec(group.id).node;
  const double declared = cores_worth(group.declared.resources);
  const double real = cores_worth(make.capacity);
  const auto worth_of_devices = [](const std::vector<DevicePool>& pools) {
    return pools.empty() ? 0 : 20 * static_cast<double>(pools.front().devices.size());
  };
  return {std::min(declared, real) + worth_of_devices(group.declared.devices),
          std::max(declared, real) + worth_of_devices(make.devices)};
}

std::optional<double> listed_price(const CheckContext& context, const Group& group) {
  const std::string* type = context.world.cloud.spec(group.id).node.labels.find("node.kubernetes.io/instance-type");
  const Price* by_type = type != nullptr ? group.prices.by_machine_type.find(*type) : nullptr;
  if (group.prices.own) return static_cast<double>(group.prices.own->value);
  return by_type != nullptr ? std::optional(static_cast<double>(by_type->value)) : std::nullopt;
}

// A group with no price costs what its resources would in the dearest group that has one.
Estimate cost_of(const CheckContext& context, const View& view, const Group& group) {
  if (const std::optional<double> price = listed_price(context, group)) return {*price, *price};
  Estimate rate;
  for (const auto& [id, known] : view.groups) {
    const double price = listed_price(context, *known.group).value_or(0);
    const Estimate size = size_of(context, *known.group);
    rate = {std::max(rate.least, price / size.most), std::max(rate.most, price / size.least)};
  }
  if (rate.most == 0) rate = {1, 1};
  const Estimate size = size_of(context, group);
  return {rate.least * size.least, rate.most * size.most};
}

std::int64_t priority_of(const View& view, const GroupId& group) {
  std::int64_t highest = std::numeric_limits<std::int64_t>::min();
  if (!view.priorities) return highest;
  for (const PriorityTier& tier : view.priorities->tiers) {
    const auto matches = [&](const std::string& pattern) { return RE2::PartialMatch(group.value, RE2(pattern)); };
    if (std::ranges::any_of(tier.patterns, matches)) highest = std::max(highest, tier.priority);
  }
  return highest;
}

}  // namespace

bool is_better_without(const CheckContext& context, const View& view, const std::map<GroupId, int>& removed) {
  const std::vector<Expander>& expanders = context.settings.scale_up.expanders;
  const auto priority = std::ranges::find(expanders, Expander::Priority);
  double saved = 0;
  std::map<std::int64_t, double> saved_by_priority;
  for (const auto& [id, count] : removed) {
    const Group* group = view.group(id);
    if (group == nullptr) return false;
    const Estimate cost = cost_of(context, view, *group);
    const double saving = count * (count > 0 ? cost.most : cost.least);
    saved += saving;
    saved_by_priority[priority != expanders.end() ? priority_of(view, id) : 0] += saving;
  }
  // In the order in which they decide: the whole bill, unless priority comes first, then each priority from the lowest.
  std::vector<double> savings;
  if (priority >= std::ranges::find(expanders, Expander::Price)) savings.push_back(saved);
  for (const auto& [level, saving] : saved_by_priority) savings.push_back(saving);
  const auto decisive = std::ranges::find_if(savings, [](double saving) { return std::abs(saving) > 1e-6; });
  return decisive != savings.end() && *decisive > 0;
}

}  // namespace nodetide::checking
