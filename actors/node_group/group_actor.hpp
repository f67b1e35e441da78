#pragma once

#include <map>
#include <set>

#include "actors/runtime/step.hpp"

namespace nodetide {

// Owns one group's size, backoff and cooldowns. It has one write under way at a time, and counts a change only when
// the view shows it.
struct GroupActor {
  // A command to the provider, from when it is sent until its effect is seen.
  struct Call {
    CommandId command;
    int from = 0;
    int to = 0;
    std::optional<GroupScaleUp> growth;
    std::vector<Departure> departures;
    // Why machines that have no node, or places that have no machine, are given back.
    std::optional<Reason> give_back;
    // Set once the edge has answered Done.
    std::optional<std::int64_t> generation;
    // Its cloud will replace one of the machines, to keep its zones level.
    bool replaces = false;
    NODETIDE_RECORD(Call, command, from, to, growth, departures, give_back, generation, replaces);
  };
  // A drained node whose machine is to go.
  struct Leaver {
    Departure departure;
    Time requested;
    // When the view first showed the lower target.
    std::optional<Time> accepted;
    std::optional<int> size;
    bool warned = false;
    int failures = 0;
    NODETIDE_RECORD(Leaver, departure, requested, accepted, size, warned, failures);
  };
  // The last increase, while its undoing by somebody else would count as a failure.
  struct Increase {
    int size = 0;
    std::optional<Time> watched_until;
    NODETIDE_RECORD(Increase, size, watched_until);
  };

  // The last removal, while its undoing by somebody else would count as a failure.
  struct Decrease {
    int size = 0;
    NodeName node;
    Time watched_until;
    NODETIDE_RECORD(Decrease, size, node, watched_until);
  };

  // Marked machines for which the size is being lowered, until it shows which machines that took.
  struct Lowering {
    Shared<GroupView> before;
    std::vector<MachineId> chosen;
    int size = 0;
    // The view has shown that size. Generations would not do: a MachinePool's rises with each instance that goes.
    bool shown = false;
    Time watched_until;

    NODETIDE_RECORD(Lowering, before, chosen, size, shown, watched_until);
  };

  void handle(GroupMessage message, Step& step);
  void recover(Time /*now*/) { crashed = true; }

  bool started = false;
  bool crashed = false;
  Shared<GroupView> view;
  std::optional<Reason> removal_hold;
  GroupStatus status;
  Shared<GroupStatus> reported;
  // What was last said about leaving the group alone.
  std::optional<Reason> announced_bar;

  // Accepted, but not sent yet.
  std::optional<GroupScaleUp> queued;
  Time queued_at;
  std::optional<Call> call;
  std::optional<Increase> increase;
  std::optional<Decrease> decrease;
  std::optional<Lowering> lowering;
  std::map<MachineId, Leaver> leavers;
  // Growth has waited in vain for a removed machine to start going.
  bool removal_stuck = false;
  Time possible_until;
  // The edge takes no other size until then, unless the one that got no answer shows.
  Time unsettled_until;
  // Nothing is sent before these times.
  Time next_growth;
  Time next_shrink;
  // Until then, no machine that never joined is given back if its cloud would only replace it.
  Time next_replacement;
  // Unsuccessful increases in a row.
  int stumbles = 0;
  // Machines whose failure has been acted on.
  std::set<MachineId> blamed;
  bool blamed_shortfall = false;
  // In a dry run: what was last advised about giving machines back.
  std::optional<int> advised_size;
  NODETIDE_RECORD(GroupActor, started, crashed, view, removal_hold, status, reported, announced_bar, queued, queued_at,
                  call, increase, decrease, leavers, removal_stuck, possible_until, unsettled_until, next_growth,
                  next_shrink, stumbles, blamed, blamed_shortfall, lowering, advised_size, next_replacement);

 private:
  // group_actor.cpp
  void take(const GroupFacts& facts, Step& step);
  void resume(const GroupFacts& facts, Step& step);
  void announce_bar(Step& step);
  void take(const CommandResult& result, Step& step);
  void follow_call(Step& step);
  void advance(Step& step);
  void publish(Step& step);
  void forget_old(Step& step);

  // group_growth.cpp
  void take(const Proposal& proposal, Step& step);
  void take(const FailedPurchase& failure, Step& step);
  void learn(ShapeBackoff lesson, Step& step);
  void grow(Step& step);
  void growth_done(const Call& done, Step& step);
  void growth_failed(const Call& failed, const CommandResult& result, Step& step);
  void watch_increase(Step& step);
  void note_spare(int size);
  void pause_briefly(Reason why, Step& step);
  void back_off_for(Reason why, Step& step);
  [[nodiscard]] int asked_size(Time now) const;
  [[nodiscard]] bool removal_pending() const;

  // group_give_back.cpp
  void blame_failures(Step& step);
  void blame_vacancies(Step& step);
  void report_kept(const Member& member, Step& step) const;
  [[nodiscard]] bool may_give_back(const Member& member, const EdgeCapabilities& edge) const;
  void choose_machines(Call& next, Step& step) const;
  [[nodiscard]] std::optional<Call> plan_give_back(Step& step) const;
  bool give_back(Step& step);
  void advise_give_back(Step& step);

  // group_shrinking.cpp
  void take(const DeleteRequest& request, Step& step);
  void follow_leavers(Step& step);
  bool follow(Leaver& leaver, Step& step);
  bool answer(const Leaver& leaver, std::optional<Reason> failure, Step& step);
  bool note_failure(Leaver& leaver, const Reason& why, Step& step);
  void note_failed_removal(const Step& step);
  void watch_decrease(Step& step);
  void shrink(Step& step);
  bool remove_leavers(Step& step);
  void send_removal(Call& next, Step& step);
  void watch_lowering(Step& step);
  void release_stray_mark(Step& step);
  void shrink_done(const Call& done, Step& step);
  void shrink_failed(const Call& failed, const CommandResult& result, Step& step);
};

// How long pods wait for a group that does not answer before they are planned elsewhere.
inline constexpr Duration answer_patience = 10s;

}  // namespace nodetide
