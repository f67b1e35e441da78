#include "tools/nodetide/plan/savings.hpp"

#include <algorithm>
#include <limits>

#include "actors/cluster/cluster_cache.hpp"
#include "messages/model/money.hpp"
#include "messages/model/text.hpp"
#include "planning/cost/ranking.hpp"
#include "planning/scale_down/eligibility.hpp"
#include "planning/scale_up/expanders.hpp"
#include "tools/nodetide/plan/dry_run.hpp"

namespace nodetide::plan {
namespace {

// For the flags and for a group's options, whose fields have the same names.
template <class Waits>
void skip_waits(Waits& waits) {
  waits.unneeded_time = waits.unready_time = Duration{};
  waits.delay_after_add = waits.delay_after_delete = waits.delay_after_failure = Duration{};
}

void hurry_groups(Capture& capture) {
  for (auto& [name, object] : capture.objects[Source::Groups]) {
    Group group = *std::get<Shared<Group>>(object);
    skip_waits(group.options);
    // The default budget only sets a pace. The user's own may forbid a move, so they stay.
    if (group.budgets.empty()) group.budgets.push_back({.nodes = 100, .percent = true});
    object = share(std::move(group));
  }
}

bool is_still_searching(const Overview& overview) {
  const auto is_unseen = [](const NodeVerdict& verdict) { return verdict.reason.cause == Cause::StaleView; };
  if (overview.removal_hold) return false;
  return overview.searching || !overview.planned_scale_down || std::ranges::any_of(*overview.nodes, is_unseen);
}

// Asked once for each heartbeat. The moves that are found take work in every later pass, so a search can stall.
class SearchProgress {
 public:
  bool operator()(const Overview& overview) {
    const auto is_waiting = [](const Reason& reason) {
      return reason.cause == Cause::WorkBudgetSpent || reason.cause == Cause::StaleView;
    };
    const std::int64_t left = std::ranges::count_if(*overview.nodes, [&](const NodeVerdict& verdict) {
      return is_waiting(verdict.reason) || std::ranges::any_of(verdict.notes, is_waiting);
    });
    stalled_for_ = left < fewest_left_ ? Duration{} : stalled_for_ + heartbeat_period;
    if (!overview.nodes->empty()) fewest_left_ = std::min(fewest_left_, left);
    return is_still_searching(overview) && stalled_for_ < longest_stall;
  }

 private:
  // Three passes of the largest cluster.
  static constexpr Duration longest_stall = 30s;
  std::int64_t fewest_left_ = std::numeric_limits<std::int64_t>::max();
  Duration stalled_for_{};
};

Snapshot snapshot_of(const Capture& capture, const Settings& settings) {
  ClusterCache cache;
  for (const auto& [source, table] : capture.objects) {
    for (const auto& [name, object] : table) cache.observe({source, name, object}, settings, capture.time);
  }
  cache.refresh(settings, capture.time);
  return std::move(cache.snapshot);
}

// Turns the core's verdicts and moves into steps, and works out what each would take and bring.
class SavingsLedger {
 public:
  SavingsLedger(const Overview& overview, const Snapshot& snapshot, const Settings& settings, Time now)
      : overview_(overview), snapshot_(snapshot), settings_(settings), now_(now) {}

  Savings run() {
    find_reusable();
    std::set<NodeName> moving;
    for (const MoveSummary& move : overview_.moves) {
      moving.insert(move.nodes.begin(), move.nodes.end());
      savings_.moves.push_back(step_of(move.cause, move.nodes, move.additions));
    }
    for (const NodeVerdict& verdict : *overview_.nodes) {
      if (!verdict.idle_since || moving.contains(verdict.node)) continue;
      if (verdict.reason.cause == Cause::BeingRemoved) {
        savings_.removals.push_back(step_of(removal_cause(verdict.node), {verdict.node}, {}));
      } else {
        savings_.held.push_back({verdict.node, verdict.reason.cause, verdict.reason.detail});
      }
    }
    savings_.costs = hourly_costs(overview_, changes_);
    return std::move(savings_);
  }

 private:
  [[nodiscard]] Drain drain_of(const NodeName& node) const {
    return assess_drain(*snapshot_.cluster.find(node), snapshot_, settings_, now_);
  }

  [[nodiscard]] Cause removal_cause(const NodeName& node) const {
    const Member* member = snapshot_.member(node);
    if (member != nullptr && member->machine_state == MachineState::Unready) return Cause::Unready;
    return drain_of(node).moving.empty() ? Cause::Empty : Cause::Underused;
  }

  // A move takes the empty nodes that a group could do without before it buys any, and counts them as additions.
  void find_reusable() {
    const Reason promised = promised_to_move();
    for (const NodeVerdict& verdict : *overview_.nodes) {
      if (verdict.reason != promised || !drain_of(verdict.node).moving.empty()) continue;
      const Group& group = *snapshot_.view(verdict.group)->group;
      std::vector<NodeName>& nodes = reusable_[verdict.group];
      if (std::ssize(nodes) < group.target - group.min_size) nodes.push_back(verdict.node);
    }
  }

  // A negative count stands for nodes that go.
  void count_nodes(const GroupId& group, const Resources& each, int count, Effect& effect) {
    add_nodes(changes_, group, count);
    effect.cores -= static_cast<double>(each.millicores * count) / 1000;
    effect.memory_bytes -= each.memory_bytes * count;
    const std::optional<Price> price = price_of(*snapshot_.view(group));
    if (price && effect.monthly) {
      effect.monthly = *effect.monthly - amount_of(Price(price->value * count * hours_in_a_month));
    } else {
      effect.monthly.reset();
    }
  }

  SavingStep step_of(Cause cause, const std::vector<NodeName>& nodes, const std::vector<GroupNodes>& additions) {
    SavingStep step{.cause = cause, .old_nodes = nodes, .effect = {.monthly = 0}};
    for (const NodeName& node : nodes) {
      const Drain drain = drain_of(node);
      step.effect.surged += static_cast<int>(drain.surges.size());
      step.effect.evicted += static_cast<int>(drain.moving.size() - drain.surges.size());
      count_nodes(snapshot_.memberships.find(node)->group, snapshot_.cluster.find(node)->node->capacity, -1,
                  step.effect);
    }
    for (GroupNodes added : additions) {
      for (std::vector<NodeName>& empty = reusable_[added.group]; added.count > 0 && !empty.empty(); --added.count) {
        step.reused_nodes.push_back(empty.front());
        empty.erase(empty.begin());
      }
      if (added.count == 0) continue;
      const auto& made_from = snapshot_.view(added.group)->node_template;
      count_nodes(added.group, made_from ? made_from->node.capacity : Resources{}, added.count, step.effect);
      step.new_nodes.push_back(added);
    }
    add_to_total(step.effect);
    return step;
  }

  void add_to_total(const Effect& effect) {
    Effect& total = savings_.total;
    total.evicted += effect.evicted;
    total.surged += effect.surged;
    total.cores += effect.cores;
    total.memory_bytes += effect.memory_bytes;
    if (effect.monthly) total.monthly = total.monthly.value_or(0) + *effect.monthly;
  }

  const Overview& overview_;
  const Snapshot& snapshot_;
  const Settings& settings_;
  Time now_;
  std::map<GroupId, std::vector<NodeName>> reusable_;
  std::vector<GroupNodes> changes_;
  Savings savings_;
};

void add_caveats(const Overview& overview, Savings& savings) {
  std::vector<std::string>& notes = savings.notes;
  const auto is_unpriced = [](const SavingStep& step) { return !step.effect.monthly; };
  if (overview.groups.empty()) {
    notes.emplace_back("no node group was found; give the flags that discover them");
  } else if (overview.costs.empty()) {
    notes.emplace_back(
        "no group has a price, so savings are estimated from resources; give prices in the group ConfigMap or with "
        "--group-rules=FILE");
  } else if (std::ranges::any_of(savings.moves, is_unpriced) || std::ranges::any_of(savings.removals, is_unpriced)) {
    notes.emplace_back(
        "some groups have no price, so their savings are estimated from resources, and left out of the sum of money");
  }
  if (overview.removal_hold) notes.push_back("no node can be removed: " + overview.removal_hold->detail);
  if (is_still_searching(overview))
    notes.emplace_back("the search was stopped before it had reached every node, so there may be more to save");
  if (overview.unschedulable_pods > 0)
    notes.push_back("growth for " + counted(overview.unschedulable_pods, "pending pod") + " is not counted");
}

}  // namespace

Savings find_savings(Capture capture, Settings settings, const Limits& limits, Seed seed, Duration patience) {
  settings.scale_down.enabled = settings.scale_down.consolidate = true;
  skip_waits(settings.scale_down);
  hurry_groups(capture);
  const Shared<Overview> overview = ask_core(capture, {settings, limits, seed, SearchProgress(), patience});
  const Snapshot snapshot = snapshot_of(capture, settings);
  Savings savings = SavingsLedger(*overview, snapshot, settings, capture.time).run();
  savings.notes = std::move(capture.notes);
  add_caveats(*overview, savings);
  return savings;
}

}  // namespace nodetide::plan
