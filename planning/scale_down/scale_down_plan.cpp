#include "planning/scale_down/scale_down_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "planning/cluster/totals.hpp"
#include "planning/fit/fit.hpp"
#include "planning/scale_down/removal_order.hpp"
#include "planning/scale_down/removal_starts.hpp"
#include "planning/scale_down/stranded.hpp"

namespace nodetide {
namespace {

constexpr Duration budget_patience = 5min;

long percent(double share) { return std::lround(std::min(share, 1e6) * 100); }

class ShrinkPass {
 public:
  ShrinkPass(ScaleDownMemory& memory, const Commitments& commitments, const Snapshot& snapshot,
             const Settings& settings, Time now)
      : memory_(memory),
        commitments_(commitments),
        snapshot_(snapshot),
        settings_(settings),
        now_(now),
        hold_(snapshot.removal_hold_at(now)),
        own_node_(find_own_node()),
        patient_(find_patient_pod()),
        non_preempting_(find_non_preempting_pods()),
        totals_(snapshot, settings) {}

  ScaleDownPlan run() {
    std::erase_if(memory_.resting, [&](const auto& entry) { return entry.second.until <= now_; });
    for (const Removal& removal : memory_.removals) {
      if (!removal.ended) removing_[removal.node] = &removal;
    }
    note_stranded(memory_.stranded, memory_.removals, snapshot_, settings_.shrink, now_);
    for (const auto& [id, status] : snapshot_.statuses)
      last_removal_ = std::max(last_removal_, status->memory.shrunk.value_or(Time{}));
    plan_.verdicts.reserve(snapshot_.cluster.nodes().size());
    for (const auto& [name, state] : snapshot_.cluster.nodes()) {
      if (state->node) screen(*state);
    }
    keep_earliest(plan_.deadline, commitments_.deadline);
    find_unneeded();
    plan_.starts = choose_starts(candidates_, commitments_, memory_.removals, snapshot_, settings_, now_);

    // A stale view proves neither that a node is idle nor that it is not.
    if (!hold_ || !snapshot_.healthy) memory_.idle_since = std::move(idle_);
    for (const NodeVerdict& verdict : plan_.verdicts) {
      if (verdict.reason.until > now_) keep_earliest(plan_.deadline, verdict.reason.until);
    }
    return std::move(plan_);
  }

 private:
  [[nodiscard]] NodeName find_own_node() const {
    if (!settings_.own_node.empty() || settings_.own_pod.name.empty()) return settings_.own_node;
    const auto is_own = [&](const Shared<Pod>& pod) {
      return pod->name == settings_.own_pod.name && pod->shape->space == settings_.own_pod.space;
    };
    for (const auto& [name, state] : snapshot_.cluster.nodes()) {
      if (std::ranges::any_of(state->pods, is_own)) return name;
    }
    return {};
  }

  // A pod that may not preempt, and waits for a machine.
  [[nodiscard]] const Pod* find_patient_pod() const {
    for (const auto& [id, unbound] : snapshot_.unbound) {
      const PodShape& shape = *unbound.pod->shape;
      const auto is_bringing = [&](const auto& entry) {
        const GroupView& view = *entry.second;
        return snapshot_.status(entry.first).memory.purchase(shape.digest) != nullptr &&
               (view.staying < view.group->target || std::ranges::any_of(view.members, &Member::is_arriving));
      };
      if (!shape.may_preempt && is_pending(*unbound.pod, settings_) &&
          std::ranges::any_of(snapshot_.groups, is_bringing))
        return unbound.pod.get();
    }
    return nullptr;
  }

  // The oldest pending one of each shape that a node could be bought for.
  [[nodiscard]] std::map<Digest, const Pod*> find_non_preempting_pods() const {
    std::map<Digest, const Pod*> oldest;
    for (const auto& [id, unbound] : snapshot_.unbound) {
      const Pod& pod = *unbound.pod;
      const PodShape& shape = *pod.shape;
      const bool bought_for = shape.priority >= settings_.expendable_below && !shape.daemon && !shape.doubt;
      if (shape.may_preempt || !bought_for || !is_pending(pod, settings_)) continue;
      const Pod*& known = oldest[shape.digest];
      if (known == nullptr || pod.created < known->created) known = &pod;
    }
    return oldest;
  }

  // A pod that was already waiting when the node came, and lost it to expendable pods that it may not preempt.
  [[nodiscard]] const Pod* find_overtaken_pod(const NodeState& state) const {
    const Node& node = *state.node;
    if (non_preempting_.empty() || !node.ready) return nullptr;
    Cluster as_is = snapshot_.cluster;
    Cluster freed = snapshot_.cluster;
    for (const Shared<Pod>& pod : state.pods) {
      if (snapshot_.expendable.contains(pod->id())) freed.remove_pod(node.name, *pod);
    }
    for (const auto& [shape, pod] : non_preempting_) {
      if (pod->created > node.created || check_locally(*pod->shape, *freed.find(node.name))) continue;
      if (!Fit(freed, pod->shape).check(*freed.find(node.name)) && Fit(as_is, pod->shape).check(state)) return pod;
    }
    return nullptr;
  }

  [[nodiscard]] std::optional<Reason> expendable_bar(const NodeState& state) const {
    const auto is_expendable = [&](const Shared<Pod>& pod) { return snapshot_.expendable.contains(pod->id()); };
    if (std::ranges::none_of(state.pods, is_expendable)) return std::nullopt;
    if (patient_ != nullptr) {
      return Reason{Cause::NeededByPendingPod,
                    fmt::format("its expendable pods could take the new node of pod {}, which may not preempt them",
                                patient_->id().text())};
    }
    const Pod* overtaken = find_overtaken_pod(state);
    if (overtaken == nullptr) return std::nullopt;
    return Reason{Cause::NeededByPendingPod,
                  fmt::format("pending pod {} waits for it: it may not preempt the expendable pods that got there "
                              "first, and they would take a replacement too",
                              overtaken->id().text())};
  }

  // How many more of its nodes the group could lose.
  int& spare(const GroupView& view) {
    const Group& group = *view.group;
    const int working = std::min(group.target, view.staying) - view.counts.failed - view.counts.overdue -
                        view.counts.missing - view.counts.parked;
    return spare_.try_emplace(group.id, working - group.min_size).first->second;
  }

  std::optional<Reason> departure_of(const Node& node, const GroupView* view, const Member* member) {
    const auto removal = removing_.find(node.name);
    const bool leaving = member != nullptr && member->standing == MachineState::Leaving;
    if (removal == removing_.end() && !leaving && !node.deleting && !node.marks.deletion_taint) return std::nullopt;
    totals_.add(&node, -1);
    if (member != nullptr && !leaving) --spare(*view);
    if (removal == removing_.end()) return Reason{Cause::BeingRemoved, "it is on its way out"};
    if (const auto idle = memory_.idle_since.find(node.name); idle != memory_.idle_since.end()) idle_.insert(*idle);
    Reason reason{Cause::BeingRemoved, "it is being removed: " + removal->second->reason.detail};
    if (const auto wait = commitments_.waiting.find(node.name); wait != commitments_.waiting.end()) {
      reason.detail += "; " + wait->second.detail;
      reason.until = wait->second.until;
    }
    return reason;
  }

  [[nodiscard]] std::optional<Reason> standing_bar(const Node& node, const GroupView& view,
                                                   const Member& member) const {
    if (!settings_.shrink.enabled) return Reason{Cause::ScaleDownDisabled, "--scale-down-enabled is false"};
    if (settings_.grow_only) return Reason{Cause::ScaleDownDisabled, "groups only grow until the agent reaches a hub"};
    if (hold_) return hold_;
    if (std::optional<Reason> bar = shrink_bar(view, snapshot_.status(view.group->id).memory)) return bar;
    if (std::optional<Reason> ban = removal_ban(node)) return ban;
    if (std::optional<Reason> ban = upkeep_ban(*view.group->find(member.machine))) return ban;
    if (const auto bound = commitments_.binding.find(node.name); bound != commitments_.binding.end())
      return bound->second;
    if (const auto pod = commitments_.awaited.find(node.name); pod != commitments_.awaited.end()) {
      return Reason{Cause::NeededByPendingPod, fmt::format("pending pod {} waits for it", pod->second.text())};
    }
    if (member.standing == MachineState::Starting) return Reason{Cause::StillStarting, "it has not finished starting"};
    if (member.standing == MachineState::Unready && !settings_.shrink.unready_enabled) {
      return Reason{Cause::UnreadyRemovalDisabled, "it is unready, and --scale-down-unready-enabled is false"};
    }
    return std::nullopt;
  }

  // Pods that never come back must not keep the node marked for ever, but each removal may spend the budget anew.
  bool may_await_budget(const Candidate& candidate, const GroupPolicy& policy) {
    if (!candidate.was_idle) return false;
    const Time since = std::max(*candidate.was_idle + policy.unneeded_time, last_removal_);
    if (now_ >= since + budget_patience) return !memory_.removals.empty();
    keep_earliest(plan_.deadline, since + budget_patience);
    return true;
  }

  std::optional<Reason> load_bar(Candidate& candidate) {
    const NodeState& state = *candidate.state;
    const GroupPolicy policy(settings_, candidate.view->group->options);
    const Utilization used = utilization_of(state, policy, settings_, now_);
    candidate.verdict->utilization = used.share;
    for (const Shared<Pod>& pod : state.pods) {
      if (const std::optional<Time> overdue = overdue_at(*pod); overdue > now_) keep_earliest(plan_.deadline, overdue);
    }
    if (used.too_high()) {
      return Reason{Cause::Utilized, fmt::format("{}% of its {} is requested, above the threshold of {}%",
                                                 percent(used.share), used.resource, percent(used.threshold))};
    }
    candidate.drain = assess_drain(state, snapshot_, settings_, now_);
    if (candidate.drain.blocker) return candidate.drain.blocker;
    if (std::optional<Reason> bar = expendable_bar(state)) return bar;
    // A budget that is only waiting for a pod to come back does not restart the node's timer.
    const auto shortage = BudgetLedger(snapshot_).shortage(candidate.drain.moving);
    if (shortage && !(shortage->passing && may_await_budget(candidate, policy))) return shortage->reason;

    const std::optional<Reason> rest =
        cooldown_for(*candidate.view, state.node->marks.cordoned, snapshot_, settings_, now_);
    candidate.resting_long = rest && rest->until > now_ + policy.unneeded_time;

    if (candidate.member->standing == MachineState::Unready) {
      candidate.why = {Cause::Unready, "it is unready"};
    } else if (candidate.drain.moving.empty()) {
      candidate.why = {Cause::Empty, "it is empty"};
    } else {
      candidate.why = {Cause::Underused, fmt::format("{}% of its {} is requested, and its pods fit elsewhere",
                                                     percent(used.share), used.resource)};
    }
    return std::nullopt;
  }

  void screen(const NodeState& state) {
    const Node& node = *state.node;
    NodeVerdict& verdict = plan_.verdicts.emplace_back(NodeVerdict{.node = node.name});
    const Membership* membership = snapshot_.memberships.find(node.name);
    const GroupView* view = membership != nullptr ? snapshot_.view(membership->group) : nullptr;
    const Member* member = view != nullptr ? view->find(membership->machine) : nullptr;
    std::optional<Reason> kept = departure_of(node, view, member);
    if (member == nullptr) {
      verdict.reason = {Cause::NotInGroup, "it belongs to no managed node group"};
      return;
    }
    verdict.group = membership->group;
    Candidate candidate{
        .state = &state, .view = view, .member = member, .verdict = &verdict, .own = node.name == own_node_};
    if (const auto idle = memory_.idle_since.find(node.name); idle != memory_.idle_since.end())
      candidate.was_idle = idle->second;
    if (!kept) kept = standing_bar(node, *view, *member);
    if (!kept) kept = load_bar(candidate);
    if (kept) {
      verdict.reason = std::move(*kept);
    } else {
      candidates_.push_back(std::move(candidate));
    }
  }

  std::optional<Reason> try_without(const Candidate& candidate, DrainSimulation& drain_simulation) {
    const Node& node = *candidate.state->node;
    const Group& group = *candidate.view->group;
    if (spare(*candidate.view) <= 0) {
      return Reason{Cause::GroupAtMinimum,
                    fmt::format("its group needs it for its minimum size of {}", group.min_size)};
    }
    if (std::optional<Reason> minimum = totals_.undercut_without(node)) return minimum;
    if (const auto resting = memory_.resting.find(node.name); resting != memory_.resting.end()) {
      // Once the pod that had no place is gone, there is nothing left to simulate.
      if (resting->second.cause != Cause::NoPlaceForPod || !candidate.drain.moving.empty()) return resting->second;
    }
    for (const Shared<Pod>& pod : candidate.drain.moving) {
      const auto stranded = memory_.stranded.find(pod->shape->digest);
      if (stranded != memory_.stranded.end() && stranded->second.active(now_)) return stranded->second.reason;
    }
    std::optional<Reason> failure = drain_simulation.vacate(node.name, candidate.drain.moving).failure;
    if (failure && failure->cause == Cause::NoPlaceForPod && settings_.shrink.recheck_timeout > 0s) {
      failure->until = now_ + settings_.shrink.recheck_timeout;
      memory_.resting[node.name] = *failure;
    }
    return failure;
  }

  // Pods had better move to the nodes that would go last.
  [[nodiscard]] std::map<NodeName, int> destination_ranks(RemovalOrder order) const {
    std::map<NodeName, int> ranks;
    int rank = static_cast<int>(candidates_.size());
    while (const Candidate* candidate = order.next()) {
      ranks[candidate->verdict->node] = rank--;
      order.count_as_gone(*candidate);
    }
    return ranks;
  }

  void find_unneeded() {
    if (candidates_.empty()) return;
    RemovalOrder order(candidates_, removing_, snapshot_, settings_);
    DrainSimulation drain_simulation = commitments_.drain_simulation;
    drain_simulation.rank_destinations(destination_ranks(order));

    std::vector<Candidate> unneeded;
    while (Candidate* next = order.next()) {
      Candidate& candidate = *next;
      NodeVerdict& verdict = *candidate.verdict;
      std::optional<Reason> kept = order.zone_bar(candidate);
      if (!kept) kept = try_without(candidate, drain_simulation);
      if (kept) {
        verdict.reason = std::move(*kept);
        continue;
      }
      order.count_as_gone(candidate);
      --spare(*candidate.view);
      totals_.add(candidate.state->node.get(), -1);
      verdict.idle_since = idle_[verdict.node] = candidate.was_idle.value_or(now_);
      unneeded.push_back(std::move(candidate));
    }
    candidates_ = std::move(unneeded);
    auto places = drain_simulation.places();
    for (Candidate& candidate : candidates_) candidate.places = std::move(places[candidate.verdict->node]);
  }

  ScaleDownMemory& memory_;
  const Commitments& commitments_;
  const Snapshot& snapshot_;
  const Settings& settings_;
  Time now_;
  std::optional<Reason> hold_;
  NodeName own_node_;
  const Pod* patient_;
  std::map<Digest, const Pod*> non_preempting_;
  Time last_removal_;
  Totals totals_;
  std::map<NodeName, const Removal*> removing_;
  std::map<GroupId, int> spare_;
  std::map<NodeName, Time> idle_;
  std::vector<Candidate> candidates_;
  ScaleDownPlan plan_;
};

}  // namespace

ScaleDownPlan plan_scale_down(ScaleDownMemory& memory, const Commitments& commitments, const Snapshot& snapshot,
                              const Settings& settings, Time now) {
  return ShrinkPass(memory, commitments, snapshot, settings, now).run();
}

std::map<NodeName, Time> recorded_idle_times(const Snapshot& snapshot, const Settings& settings, Time now) {
  std::map<NodeName, Time> times;
  for (const auto& [name, state] : snapshot.cluster.nodes()) {
    if (!state->node) continue;
    const NodeMarks& marks = state->node->marks;
    // Upstream, had it run in between, would have lifted the taint of a needed node and left the annotation.
    if (settings.shrink.soft_taints_at_once > 0 && !marks.candidate_taint) continue;
    const std::optional<Time> recorded = std::max(marks.idle_since, marks.candidate_taint);
    if (recorded <= Time{}) continue;
    Time since = recorded.value_or(now);
    // A pod that arrived since may mean that the node was needed while nobody watched.
    for (const Shared<Pod>& pod : state->pods) {
      if (holds_node(*pod, settings.expendable_below, now)) since = std::max(since, pod->created);
    }
    times[name] = std::min(since, now);
  }
  return times;
}

}  // namespace nodetide
