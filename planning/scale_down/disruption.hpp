#pragma once

#include <optional>

#include "planning/scale_down/drain_rules.hpp"

namespace nodetide {

// A node of a managed group that is eligible for removal, with what methods and gates need to know of it.
class Candidate {
 public:
  Candidate(const NodeState& node, const GroupView& its_group, const Member& its_member, const Snapshot& snapshot,
            const Settings& settings, Time now)
      : state(node),
        view(its_group),
        member(its_member),
        policy(settings, view.group->options),
        utilization(utilization_of(state, snapshot.cluster, policy, settings, now)),
        snapshot_(snapshot),
        settings_(settings),
        now_(now) {}

  [[nodiscard]] const Node& node() const { return *state.node; }
  [[nodiscard]] const Group& group() const { return *view.group; }
  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] const Machine& machine() const { return *group().find(member.machine); }
  [[nodiscard]] bool is_unready() const { return member.machine_state == MachineState::Unready; }
  // Assessed on first use, because that is costly and most nodes are too busy for it to matter.
  [[nodiscard]] const Drain& drain() const {
    if (!drain_) drain_ = assess_drain(state, snapshot_, settings_, now_);
    return *drain_;
  }

  const NodeState& state;
  const GroupView& view;
  const Member& member;
  GroupPolicy policy;
  Utilization utilization;
  // This process runs on it.
  bool own = false;
  // Since when earlier passes have found it unneeded, without a break.
  std::optional<Time> unneeded_since;

 private:
  const Snapshot& snapshot_;
  const Settings& settings_;
  Time now_;
  mutable std::optional<Drain> drain_;
};

// A move that a pass has checked.
struct MoveDraft {
  std::vector<const Candidate*> nodes;
  // Those of its additions that no empty node serves for.
  std::vector<GroupNodes> purchases;
};

// A method's proposal to remove a node.
struct Disruption {
  const Candidate* candidate = nullptr;
  Reason reason;
  // How long the node must stay unneeded first, and the cause to report meanwhile.
  Duration wait{};
  Cause waiting = Cause::NotIdleLongEnough;
  // New nodes may take the node's pods, so it goes only as part of a move.
  bool replaceable = false;
  // Set once it is part of one.
  const MoveDraft* move = nullptr;

  // The user has asked for it, so it need not save anything.
  [[nodiscard]] bool is_mandated() const { return reason.cause == Cause::Expired || reason.cause == Cause::Retired; }
};

}  // namespace nodetide
