#include "tools/nodetide/plan/hourly_cost.hpp"

#include <fmt/core.h>

#include "messages/model/money.hpp"
#include "messages/model/printable.hpp"
#include "tools/nodetide/explain/costs.hpp"

namespace nodetide::plan {

std::vector<HourlyCost> hourly_costs(const Overview& overview, const std::vector<GroupNodes>& changes) {
  std::vector<HourlyCost> costs;
  for (const GroupSummary& group : overview.groups) {
    const GroupCost* cost = explain::find_cost(overview, group.id);
    int added = 0;
    for (const GroupNodes& change : changes) added += change.group == group.id ? change.count : 0;
    if (cost == nullptr || (cost->hourly.value == 0 && group.target == 0 && added == 0)) continue;
    costs.push_back({group.id, amount_of(cost->hourly), amount_of(cost->unrequested),
                     amount_of(Price(group.price.value_or(Price()).value * added))});
  }
  return costs;
}

std::string cost_table(const std::vector<HourlyCost>& costs) {
  if (costs.empty()) return {};
  std::vector<std::vector<std::string>> rows{{"GROUP", "COST/H", "UNREQUESTED/H", "AFTERWARDS/H"}};
  const auto add_row = [&](const HourlyCost& cost) {
    rows.push_back({printable(cost.group.value), fmt::format("{:.3f}", cost.now),
                    fmt::format("{:.3f}", cost.unrequested), fmt::format("{:.3f}", cost.now + cost.change)});
  };
  HourlyCost total{.group = GroupId("total")};
  for (const HourlyCost& cost : costs) {
    add_row(cost);
    total.now += cost.now;
    total.unrequested += cost.unrequested;
    total.change += cost.change;
  }
  add_row(total);
  return "\n" + explain::columns(rows);
}

}  // namespace nodetide::plan
