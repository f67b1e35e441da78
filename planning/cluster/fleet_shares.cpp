#include "planning/cluster/fleet_shares.hpp"
#include "planning/cluster/totals.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace nodetide {
namespace {

std::int64_t times(std::int64_t amount, std::int64_t machines) {
  return amount > 0 ? std::min(machines, Resources::largest_amount / amount) * amount : 0;
}

// Where both have a key, the node's value counts: a quota follows where the machines are.
Labels labels_for_shares(const GroupView& view) {
  Labels labels = view.group->labels;
  for (const auto& [key, value] : view.node_template ? view.node_template->node.labels : view.group->declared.labels)
    labels[key] = value;
  return labels;
}

// A node that shows none of the resource, as when its device plugin is down, still takes it from a quota.
std::int64_t drawn_by(const Member& member, const Cluster& cluster, const FleetShare& share, std::int64_t expected) {
  const NodeState* state = member.node.empty() ? nullptr : cluster.find(member.node);
  const std::int64_t shown = state != nullptr ? counted_capacity(*state->node, share.resource) : 0;
  if (member.promised) return std::max({shown, expected, counted_capacity(*member.promised, share.resource)});
  return shown > 0 ? shown : expected;
}

}  // namespace

ShareTotals::ShareTotals(const Snapshot& snapshot, const UnansweredByGroup& unanswered)
    : shares_(&snapshot.limits.shares), used_(shares_->size()) {
  if (shares_->empty()) return;
  Draws draws;
  for (const auto& [id, view] : snapshot.groups) {
    if (view->home == Home::Elsewhere) continue;
    const Labels labels = labels_for_shares(*view);
    const Node declared{.capacity = view->group->declared.resources};
    const Node& expected = view->node_template ? view->node_template->node : declared;
    const GroupStatus& status = snapshot.status(id);
    const auto proposed = unanswered.find(id);
    const int size = std::max(
        {view->group->target, status.asked, status.possible, proposed != unanswered.end() ? proposed->second.size : 0});
    for (std::size_t index = 0; index < shares_->size(); ++index) {
      const FleetShare& share = (*shares_)[index];
      if (!share.groups.matches(labels)) continue;
      const std::int64_t each = counted_capacity(expected, share.resource);
      if (each > 0) draws[id].push_back({index, each});
      std::int64_t& used = used_[index];
      used = std::min(used + times(each, unlisted_machines(*view, size)), Resources::largest_amount);
      for (const Member& member : view->members)
        used = std::min(used + drawn_by(member, snapshot.cluster, share, each), Resources::largest_amount);
    }
  }
  draws_ = std::make_shared<const Draws>(std::move(draws));
}

std::span<const ShareTotals::Draw> ShareTotals::draws_of(const GroupId& group) const {
  if (!draws_) return {};
  const auto found = draws_->find(group);
  return found != draws_->end() ? std::span<const Draw>(found->second) : std::span<const Draw>();
}

void ShareTotals::add(const GroupId& group, int count) {
  for (const Draw& draw : draws_of(group))
    used_[draw.share] = std::min(used_[draw.share] + draw.amount * count, Resources::largest_amount);
}

std::optional<Reason> ShareTotals::exceeded_by(const GroupId& group) const {
  for (const Draw& draw : draws_of(group)) {
    const FleetShare& share = (*shares_)[draw.share];
    if (used_[draw.share] + draw.amount <= share.granted) continue;
    if (share.name.empty()) return Reason{Cause::FleetLimit, "no hub has said yet which fleet limits apply"};
    if (lifted_) continue;
    const auto amount = [&](std::int64_t value) { return format_amount(share.resource, value); };
    return Reason{Cause::FleetLimit,
                  fmt::format("one more node would pass this cluster's share of fleet limit {} ({} {} in all); it is "
                              "granted {} and has {}, counting machines on their way",
                              share.name, amount(share.fleet_most), share.resource, amount(share.granted),
                              amount(used_[draw.share]))};
  }
  return std::nullopt;
}

void ShareTotals::keep_highest(const ShareTotals& other) {
  for (std::size_t index = 0; index < used_.size(); ++index) used_[index] = std::max(used_[index], other.used_[index]);
}

std::vector<ShareUse> ShareTotals::uses(const ShareTotals& wanted) const {
  std::vector<ShareUse> uses;
  uses.reserve(used_.size());
  for (std::size_t index = 0; index < used_.size(); ++index)
    uses.push_back({(*shares_)[index].name, used_[index], wanted.used_[index] - used_[index]});
  return uses;
}

std::string fleet_summary(const Reason& reason) {
  const std::size_t from = reason.detail.find("fleet limit ");
  if (from == std::string::npos) return "waiting for the fleet's limits";
  return reason.detail.substr(from, reason.detail.find(" (", from) - from) + " reached";
}

}  // namespace nodetide
