#include "planning/scale_down/removal_starts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "planning/scale_down/removal_order.hpp"

namespace nodetide {
namespace {

class Starter {
 public:
  Starter(const std::vector<Candidate>& unneeded, const Commitments& commitments, const std::vector<Removal>& under_way,
          const Snapshot& snapshot, const Settings& settings, Time now)
      : unneeded_(unneeded),
        commitments_(commitments),
        snapshot_(snapshot),
        settings_(settings),
        now_(now),
        budgets_(commitments.budgets),
        replicas_(commitments.replicas),
        under_way_(under_way) {
    for (const Removal& removal : under_way) {
      if (!removal.ended) note(removal, earlier_);
    }
    running_ = earlier_;
  }

  std::vector<Removal> run() {
    for (const Candidate& candidate : unneeded_) {
      std::optional<Reason> wait = timer(candidate);
      if (!wait) wait = group_wait(candidate);
      if (!wait) wait = turn(candidate);
      if (!wait) wait = start(candidate);
      candidate.verdict->reason = wait.value_or(
          Reason{Cause::BeingRemoved, (settings_.dry_run ? "" : "it is being removed: ") + candidate.why.detail});
    }
    return std::move(starts_);
  }

 private:
  struct Load {
    int removals = 0;
    int drains = 0;
  };
  // By group, and for the whole cluster under the empty id.
  using Loads = std::map<GroupId, Load>;

  static void note(const Removal& removal, Loads& loads) {
    for (const GroupId& scope : {removal.group, GroupId()}) {
      ++loads[scope].removals;
      loads[scope].drains += removal.drains ? 1 : 0;
    }
  }

  [[nodiscard]] std::optional<Reason> timer(const Candidate& candidate) const {
    const GroupPolicy policy(settings_, candidate.view->group->options);
    const bool unready = candidate.member->standing == MachineState::Unready;
    const Duration wait = unready ? policy.unready_time : policy.unneeded_time;
    const Time due = candidate.verdict->idle_since.value_or(now_) + wait;
    if (now_ >= due) return std::nullopt;
    return Reason{unready ? Cause::NotUnreadyLongEnough : Cause::NotIdleLongEnough,
                  fmt::format("{}, but must stay unneeded for {}", candidate.why.detail, format_duration(wait)), due};
  }

  std::optional<Reason> group_wait(const Candidate& candidate) {
    const GroupView& view = *candidate.view;
    if (auto resting = cooldown_for(view, candidate.state->node->marks.cordoned, snapshot_, settings_, now_))
      return resting;
    if (auto changing = unsteadiness(view, snapshot_.status(view.group->id))) return changing;
    const auto rival = std::ranges::find_if(view.members, [&](const Member& member) {
      return member.mark == Mark::Foreign && member.standing != MachineState::Leaving && &member != candidate.member;
    });
    if (rival != view.members.end() && candidate.member->mark != Mark::Foreign) {
      return Reason{
          Cause::GroupChanging,
          fmt::format("somebody has marked machine {} for deletion, so it would go instead", rival->machine.value)};
    }
    const GroupId scope = settings_.shrink.delays_per_group ? view.group->id : GroupId();
    if (GroupPolicy(settings_, view.group->options).delay_after_delete > 0s && earlier_[scope].removals > 0) {
      return Reason{Cause::Cooldown, "removals rest after a removal, and one is under way"};
    }
    return candidate.drain.wait;
  }

  std::optional<Reason> turn(const Candidate& candidate) {
    // A dry run never finishes a removal, so taking turns would hide the rest of its advice.
    if (settings_.dry_run) return std::nullopt;
    if (candidate.own && running_[GroupId()].removals > 0)
      return Reason{Cause::OwnNode, "nodetide runs on it, so it goes last"};
    if (const auto shortage = budgets_.shortage(candidate.drain.moving)) return shortage->reason;
    const auto load = [&](const Parallelism& limit) {
      return running_[limit.cluster_wide ? GroupId() : candidate.view->group->id];
    };
    const ScaleDownSettings& shrink = settings_.shrink;
    if (load(shrink.removals).removals >= shrink.removals.limit) {
      return Reason{Cause::TooManyRemovals,
                    fmt::format("it waits its turn: --max-scale-down-parallelism is {}", shrink.removals.limit)};
    }
    if (!candidate.drain.moving.empty() && load(shrink.drains).drains >= shrink.drains.limit) {
      return Reason{Cause::TooManyRemovals,
                    fmt::format("it waits its turn: --max-drain-parallelism is {}", shrink.drains.limit)};
    }
    for (const Shared<Pod>& pod : candidate.drain.moving) {
      if (std::optional<Reason> hold = replicas_.hold(*pod)) return hold;
    }
    return zone_wait(candidate);
  }

  // Removals in other zones may yet be undone, so only those in its own count.
  [[nodiscard]] std::optional<Reason> zone_wait(const Candidate& candidate) const {
    const Group& group = *candidate.view->group;
    if (group.rebalanced_zones.empty() || candidate.member->standing == MachineState::Unready) return std::nullopt;
    const Machine& machine = *group.find(candidate.member->machine);
    std::vector<MachineId> going;
    for (const std::vector<Removal>* removals : {&under_way_, &starts_}) {
      for (const Removal& removal : *removals) {
        const Machine* other = removal.ended ? nullptr : group.find(removal.machine);
        if (other != nullptr && other->zone == machine.zone) going.push_back(other->id);
      }
    }
    return group.would_unbalance(machine, going) ? std::optional(zone_imbalance(machine.zone)) : std::nullopt;
  }

  // Unlike the search for unneeded nodes, this counts on no removal that has not begun.
  std::optional<Reason> start(const Candidate& candidate) {
    if (!drain_simulation_) {
      drain_simulation_ = commitments_.drain_simulation;
      for (const Candidate& other : unneeded_) drain_simulation_->close(other.verdict->node);
    }
    const Node& node = *candidate.state->node;
    DrainSimulation::Moves moves = drain_simulation_->vacate(node.name, candidate.drain.moving, candidate.places);
    if (moves.failure) return moves.failure;
    Removal removal{.node = node.name,
                    .uid = node.uid,
                    .group = candidate.view->group->id,
                    .machine = candidate.member->machine,
                    .reason = candidate.why,
                    .began = now_,
                    .drains = !candidate.drain.moving.empty(),
                    .was_cordoned = node.marks.cordoned,
                    .reservations = std::move(moves.reservations)};
    for (const Shared<Pod>& pod : candidate.drain.moving) {
      const Digest shape = pod->shape->digest;
      if (!removal.population.contains(shape)) removal.population[shape] = population_of(shape, snapshot_);
      if (!replicas_.hold(*pod)) replicas_.release(*pod);
    }
    budgets_.spend(candidate.drain.moving);
    note(removal, running_);
    starts_.push_back(std::move(removal));
    return std::nullopt;
  }

  const std::vector<Candidate>& unneeded_;
  const Commitments& commitments_;
  const Snapshot& snapshot_;
  const Settings& settings_;
  Time now_;
  BudgetLedger budgets_;
  ReplicaGuard replicas_;
  const std::vector<Removal>& under_way_;
  std::optional<DrainSimulation> drain_simulation_;
  Loads earlier_;
  Loads running_;
  std::vector<Removal> starts_;
};

}  // namespace

std::vector<Removal> choose_starts(const std::vector<Candidate>& unneeded, const Commitments& commitments,
                                   const std::vector<Removal>& under_way, const Snapshot& snapshot,
                                   const Settings& settings, Time now) {
  return Starter(unneeded, commitments, under_way, snapshot, settings, now).run();
}

}  // namespace nodetide
