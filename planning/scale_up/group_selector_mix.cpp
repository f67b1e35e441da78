#include <algorithm>
#include <cmath>
#include <map>
#include "planning/cost/worth.hpp"
#include "planning/fit/filter_node.hpp"
#include "planning/scale_up/binpack_estimate.hpp"
#include "planning/scale_up/group_selector.hpp"

namespace nodetide {
namespace {

// Pods are bought for in parts only if that saves this share, since the scheduler will not keep them wholly apart.
constexpr double least_split_saving = 0.1;
// Demands times groups.
constexpr std::size_t most_split_pairs = 20'000;

SpareRoom::Leftover leftover_of(const CandidateGroup& group, const Resources& requested) {
  const Resources& offered = group.empty.node->allocatable;
  return {&group,
          {static_cast<double>(offered.millicores - requested.millicores),
           static_cast<double>(offered.memory_bytes - requested.memory_bytes)}};
}

// What the expander sees a node of the group as costing.
std::optional<double> node_cost(const CandidateGroup& group, Expander expander) {
  if (expander == Expander::LeastWaste) return worth_of(group.view->node_template->node, &Node::capacity);
  const std::optional<Price> price = price_of(*group.view);
  return price ? std::optional(static_cast<double>(price->value)) : std::nullopt;
}

// No value unless the group holds them all.
std::optional<double> cost_of_holding(const CandidateGroup& group, std::span<const Demand* const> demands,
                                      Expander expander) {
  BinpackEstimate estimate(group.empty, group.view->group->max_size - group.size);
  std::size_t pods = 0;
  for (const Demand* demand : demands) {
    if (group.match_for(*demand) == nullptr) return std::nullopt;
    estimate.add(*demand);
    pods += demand->waiting().size();
  }
  if (std::cmp_less(estimate.option().pods, pods)) return std::nullopt;
  return node_cost(group, expander).value_or(0) * estimate.option().nodes;
}

// The group on which one such pod, among many, costs least.
const CandidateGroup* best_suited(const Demand& demand, std::span<const CandidateGroup* const> groups,
                                  Expander expander) {
  const auto cost_per_pod = [&](const CandidateGroup* group) {
    const std::int64_t pods = std::min(demand.most_per_node, filters::room_for(demand.shape->requests, group->empty));
    const bool suits = pods > 0 && group->match_for(demand) != nullptr;
    return std::pair(!suits, suits ? node_cost(*group, expander).value_or(0) / static_cast<double>(pods) : 0);
  };
  return *std::ranges::min_element(groups, {}, cost_per_pod);
}

}  // namespace

// The pods that it would take do not care which other pods they share a node or a zone with.
bool GroupSelector::may_mix(const CandidateGroup& candidate) const {
  return std::ranges::none_of(candidate.matches, [&](const CandidateGroup::Match& match) {
    const Demand& demand = *match.demand;
    return is_open(match) && (match.needs_probe || demand.leader || depends_on_topology(*demand.shape));
  });
}

// There is one leftover for each of the option's nodes.
Option GroupSelector::with_leftovers(Option option, std::span<const SpareRoom::Leftover> leftovers) {
  if (!spare_room_) spare_room_.emplace(snapshot_, projected_, demands_, settings_);
  const SpareRoom::Room spare = spare_room_->likely_use(leftovers);
  option.spare_millicores = spare.millicores;
  option.spare_memory_bytes = spare.memory_bytes;

  const auto total = [&](const auto& of) {
    return of(*leftovers.front().group) * (option.nodes - 1) + of(*leftovers.back().group);
  };
  const auto idle_share = [&](double used, std::int64_t Resources::* resource) {
    const double capacity = total([&](const CandidateGroup& group) {
      return static_cast<double>(group.view->node_template->node.capacity.*resource);
    });
    return capacity > 0 ? 1 - used / capacity : 0;
  };
  option.waste = idle_share(option.millicores + spare.millicores, &Resources::millicores) +
                 idle_share(option.memory_bytes + spare.memory_bytes, &Resources::memory_bytes);
  if (option.price && option.ends_elsewhere)
    option.price = Price(
        std::llround(total([](const CandidateGroup& group) { return node_cost(group, Expander::Price).value_or(0); }) /
                     option.nodes));
  return option;
}

// The last node of a packing is seldom full, and one of another group may hold its pods for less.
Option GroupSelector::best_ending(const Option& packed, const CandidateGroup& candidate, const std::deque<Host>& hosts,
                                  std::span<const Demand* const> last) {
  const Expander expander = cost_expander(settings_.scale_up.expanders).value_or(Expander::LeastWaste);
  std::vector<SpareRoom::Leftover> leftovers;
  leftovers.reserve(hosts.size());
  for (const Host& host : hosts) leftovers.push_back(leftover_of(candidate, host.state->requested));
  Option best = with_leftovers(packed, leftovers);
  if (packed.nodes < 2 || !may_mix(candidate)) return best;

  Resources rest = hosts.back().state->requested;
  rest -= candidate.empty.requested;
  Option mixed = packed;
  mixed.ends_elsewhere = true;
  for (const CandidateGroup& other : candidates_) {
    const auto takes = [&](const Demand* demand) {
      const CandidateGroup::Match* match = other.match_for(*demand);
      return match != nullptr && is_open(*match) && !match->needs_probe;
    };
    const std::optional<double> cost = node_cost(other, expander);
    if (other.priority != candidate.priority || !cost || cost >= node_cost(candidate, expander)) continue;
    if (filters::room_for(rest, other.empty) == 0 || !std::ranges::all_of(last, takes) ||
        other.limit_reached(usage_, settings_))
      continue;
    Resources requested = other.empty.requested;
    leftovers.back() = leftover_of(other, requested += rest);
    Option option = with_leftovers(mixed, leftovers);
    if (score(option, expander) > score(best, expander)) best = std::move(option);
  }
  return best;
}

// Pods that want much CPU and pods that want much memory may cost less on a group each than together on any one. They
// are then put in parts, which get their nodes one after the other. Returns the number of parts.
std::size_t GroupSelector::split_by_shape(std::span<Demand> tier) {
  part_ = 0;
  for (const Demand& demand : tier) progress_[index_of(demand)].part = 0;
  const std::optional<Expander> expander = cost_expander(settings_.scale_up.expanders);
  if (!expander || tier.size() < 2 || tier.size() * candidates_.size() > most_split_pairs) return 1;

  std::int64_t unused = 0;
  const std::vector<CandidateGroup*> contenders = find_contenders(unused);
  std::vector<const CandidateGroup*> groups;
  for (const CandidateGroup* group : contenders) {
    if (!may_mix(*group) || group->priority != contenders.front()->priority) return 1;
    if (node_cost(*group, *expander)) groups.push_back(group);
  }
  std::vector<const Demand*> all;
  std::map<const CandidateGroup*, std::vector<const Demand*>> parts;
  for (const Demand& demand : tier) {
    if (demand.waiting().empty() || groups.empty()) continue;
    all.push_back(&demand);
    parts[best_suited(demand, groups, *expander)].push_back(&demand);
  }
  const auto least_cost = [&](std::span<const Demand* const> demands) {
    double least = HUGE_VAL;
    for (const CandidateGroup* group : groups)
      least = std::min(least, cost_of_holding(*group, demands, *expander).value_or(least));
    return least;
  };
  if (parts.size() < 2) return 1;
  double apart = 0;
  for (const auto& [group, demands] : parts) apart += least_cost(demands);
  const double together = least_cost(all);
  if (together == HUGE_VAL || apart > (1 - least_split_saving) * together) return 1;

  std::size_t count = 0;
  for (const auto& [group, demands] : parts) {
    for (const Demand* demand : demands) progress_[index_of(*demand)].part = count;
    ++count;
  }
  return count;
}

}  // namespace nodetide
