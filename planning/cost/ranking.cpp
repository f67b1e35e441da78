#include "planning/cost/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include "planning/cost/worth.hpp"
#include "planning/scale_up/expanders.hpp"

namespace nodetide {
namespace {

// Where no group has a price, only the proportions matter.
constexpr double nominal_core_price = 32'000;

double worth_of_node(const GroupView& view) {
  return view.node_template ? std::max(worth_of(view.node_template->node, &Node::capacity), 0.01) : 1;
}

}  // namespace

Ranking::Ranking(const Snapshot& snapshot, const Settings& settings) {
  estimate_costs(snapshot);
  const std::vector<Expander>& expanders = settings.scale_up.expanders;
  const auto priority = std::ranges::find(expanders, Expander::Priority);
  if (priority == expanders.end() || !snapshot.priorities) return;
  find_tiers(*snapshot.priorities);
  priority_decides_ = priority < std::ranges::find(expanders, Expander::Price);
}

void Ranking::estimate_costs(const Snapshot& snapshot) {
  double rate = 0;
  for (const auto& [id, view] : snapshot.groups) {
    const std::optional<Price> price = price_of(*view);
    const Entry& entry = groups_[id] = {static_cast<double>(price.value_or(Price()).value), price.has_value()};
    if (view->node_template) rate = std::max(rate, entry.cost / worth_of_node(*view));
  }
  for (auto& [id, entry] : groups_) {
    if (!entry.priced)
      entry.cost = std::round((rate > 0 ? rate : nominal_core_price) * worth_of_node(*snapshot.view(id)));
  }
}

void Ranking::find_tiers(const Priorities& priorities) {
  std::vector<GroupId> ids;
  ids.reserve(groups_.size());
  for (const auto& [id, entry] : groups_) ids.push_back(id);
  const std::vector<std::optional<std::int64_t>> matched = match_priorities(priorities, ids);
  const std::set levels(matched.begin(), matched.end());
  tiers_ = std::max(1, static_cast<int>(levels.size()));
  for (std::size_t index = 0; index < ids.size(); ++index)
    groups_[ids[index]].tier = static_cast<int>(std::distance(levels.begin(), levels.find(matched[index])));
}

double Ranking::cost(Nodes nodes) const {
  double sum = 0;
  for (const GroupNodes& each : nodes) sum += cost(each.group) * each.count;
  return sum;
}

bool Ranking::is_improvement(Nodes removed, Nodes added) const {
  const double saved = cost(removed) - cost(added);
  if (!priority_decides_ && saved != 0) return saved > 0;
  std::map<int, double> saved_by_tier;
  for (const GroupNodes& each : removed) saved_by_tier[tier(each.group)] += cost(each.group) * each.count;
  for (const GroupNodes& each : added) saved_by_tier[tier(each.group)] -= cost(each.group) * each.count;
  const auto lowest = std::ranges::find_if(saved_by_tier, [](const auto& entry) { return entry.second != 0; });
  return lowest != saved_by_tier.end() && lowest->second > 0;
}

std::optional<Price> Ranking::saving(Nodes removed, Nodes added) const {
  const auto is_priced = [&](const GroupNodes& each) { return groups_.at(each.group).priced; };
  if (!std::ranges::all_of(removed, is_priced) || !std::ranges::all_of(added, is_priced)) return std::nullopt;
  return Price(std::llround(cost(removed) - cost(added)));
}

void add_nodes(std::vector<GroupNodes>& nodes, const GroupId& group, int count) {
  const auto known = std::ranges::lower_bound(nodes, group, {}, &GroupNodes::group);
  (known != nodes.end() && known->group == group ? known : nodes.insert(known, {group, 0}))->count += count;
}

}  // namespace nodetide
