#include "planning/scale_down/removal_order.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "messages/model/sorting.hpp"
#include "planning/scale_up/balancing.hpp"
#include "planning/scale_up/expanders.hpp"

namespace nodetide {
namespace {

struct GroupRank {
  const GroupView* view = nullptr;
  // Lower for a group that the user would rather do without.
  std::size_t preference = 0;
  // The same for like groups.
  std::size_t family = 0;
};

using GroupRanks = std::map<GroupId, GroupRank>;

// By the user's expanders in their order, where no value is worst. Then by price, where there is one.
void rank_preferences(GroupRanks& ranks, const Snapshot& snapshot, const std::vector<Expander>& expanders) {
  std::vector<GroupId> ids;
  ids.reserve(ranks.size());
  for (const auto& [id, rank] : ranks) ids.push_back(id);
  std::vector<std::optional<std::int64_t>> priorities(ids.size());
  if (snapshot.priorities && std::ranges::count(expanders, Expander::Priority) > 0)
    priorities = match_priorities(*snapshot.priorities, ids);

  std::map<std::vector<std::optional<std::int64_t>>, std::vector<GroupId>> by_scores;
  for (std::size_t index = 0; index < ids.size(); ++index) {
    const std::optional<Price> price = price_of(*ranks[ids[index]].view);
    const std::optional<std::int64_t> cheapness = price ? std::optional(-price->value) : std::nullopt;
    std::vector<std::optional<std::int64_t>> scores;
    for (const Expander expander : expanders) {
      if (expander == Expander::Priority) scores.push_back(priorities[index]);
      if (expander == Expander::Price) scores.push_back(cheapness);
    }
    scores.emplace_back(cheapness.value_or(0));
    by_scores[std::move(scores)].push_back(ids[index]);
  }
  std::size_t preference = 0;
  for (const auto& [scores, groups] : by_scores) {
    for (const GroupId& id : groups) ranks[id].preference = preference;
    ++preference;
  }
}

void find_families(GroupRanks& ranks, const BalanceSettings& settings) {
  std::map<Digest, std::vector<const GroupRank*>> founders;
  std::size_t families = 0;
  for (auto& [id, rank] : ranks) {
    rank.family = ++families;
    const Shared<NodeTemplate>& own = rank.view->node_template;
    if (!own || !rank.view->group->rebalanced_zones.empty()) continue;
    std::vector<const GroupRank*>& known = founders[likeness(*own, settings)];
    const auto like = std::ranges::find_if(
        known, [&](const GroupRank* founder) { return similar(*founder->view->node_template, *own, settings); });
    if (like == known.end()) {
      known.push_back(&rank);
    } else {
      rank.family = (*like)->family;
    }
  }
}

}  // namespace

RemovalOrder::RemovalOrder(std::vector<Candidate>& candidates, const std::map<NodeName, const Removal*>& under_way,
                           const Snapshot& snapshot, const Settings& settings) {
  GroupRanks ranks;
  for (const Candidate& candidate : candidates) ranks[candidate.view->group->id].view = candidate.view;
  for (const auto& [id, rank] : ranks) count_machines(*rank.view, under_way);
  if (ranks.size() > 1) {
    rank_preferences(ranks, snapshot, settings.growth.expanders);
    find_families(ranks, settings.balance);
  }
  for (Candidate& candidate : candidates) candidate.preference = ranks[candidate.view->group->id].preference;

  const auto merit = [](const Candidate& candidate) {
    const bool useless = candidate.state->node->marks.cordoned || candidate.member->standing == MachineState::Unready;
    return std::tuple(candidate.own, candidate.resting_long, candidate.member->mark == Mark::None, !useless,
                      candidate.preference, !candidate.drain.moving.empty());
  };
  // Running timers keep the choice stable.
  stable_sort_by(candidates, [&](const Candidate& candidate) {
    return std::tuple(merit(candidate), candidate.was_idle.value_or(Time::max()),
                      candidate.verdict->utilization.value_or(0));
  });

  std::map<std::pair<decltype(merit(Candidate())), std::size_t>, std::size_t> positions;
  turns_.reserve(candidates.size());
  for (Candidate& candidate : candidates) {
    const auto [entry, added] =
        positions.try_emplace({merit(candidate), ranks[candidate.view->group->id].family}, peers_.size());
    if (added) peers_.emplace_back();
    peers_[entry->second][pool_of(candidate)].push_back(&candidate);
    turns_.push_back(entry->second);
  }
}

RemovalOrder::Pool RemovalOrder::pool_of(const Candidate& candidate) {
  const Group& group = *candidate.view->group;
  return {group.id, group.rebalanced_zones.empty() ? "" : group.find(candidate.member->machine)->zone};
}

void RemovalOrder::count_machines(const GroupView& view, const std::map<NodeName, const Removal*>& under_way) {
  const Group& group = *view.group;
  int& whole = sizes_[{group.id, ""}];
  for (std::size_t index = 0; index < view.members.size(); ++index) {
    const Member& member = view.members[index];
    if (member.standing == MachineState::Leaving || under_way.contains(member.node)) continue;
    ++(group.rebalanced_zones.empty() ? whole : sizes_[{group.id, group.machines[index].zone}]);
  }
}

Candidate* RemovalOrder::next() {
  if (taken_ == turns_.size()) return nullptr;
  Peers& peers = peers_[turns_[taken_++]];
  const auto largest = std::ranges::min_element(
      peers, {}, [&](const auto& entry) { return std::pair(-sizes_[entry.first], entry.second.front()); });
  Candidate* candidate = largest->second.front();
  largest->second.pop_front();
  if (largest->second.empty()) peers.erase(largest);
  return candidate;
}

std::optional<Reason> RemovalOrder::zone_bar(const Candidate& candidate) const {
  const Group& group = *candidate.view->group;
  // The provider has an unready node replaced instead, where removing it would unbalance the zones.
  if (group.rebalanced_zones.size() < 2 || candidate.member->standing == MachineState::Unready) return std::nullopt;
  const Pool own = pool_of(candidate);
  for (auto at = sizes_.lower_bound({group.id, ""}); at != sizes_.end() && at->first.first == group.id; ++at) {
    if (at->second > sizes_.at(own)) return zone_imbalance(own.second);
  }
  return std::nullopt;
}

Reason zone_imbalance(const std::string& zone) {
  return {Cause::ZoneBalance,
          fmt::format("without it zone {} would be too small, and the cloud would terminate a node in another", zone)};
}

}  // namespace nodetide
