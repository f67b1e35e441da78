#pragma once

#include "planning/scale_down/removal.hpp"

namespace nodetide {

// A node that nothing of its own holds back.
struct Candidate {
  const NodeState* state = nullptr;
  const GroupView* view = nullptr;
  const Member* member = nullptr;
  NodeVerdict* verdict = nullptr;
  // This process runs on it.
  bool own = false;
  // Its cooldown outlasts a whole idle period, so it had better lend its room to nodes that can go sooner.
  bool resting_long = false;
  // Lower for a group that the user would rather do without.
  std::size_t preference = 0;
  std::optional<Time> was_idle;
  Drain drain;
  Reason why;
  // Where the search for unneeded nodes put its pods. Another order of trying might find them no place.
  std::vector<Reservation> places;
};

// Picks the unneeded nodes whose removal may begin now, and reserves room for their pods. Each verdict gets its reason.
std::vector<Removal> choose_starts(const std::vector<Candidate>& unneeded, const Commitments& commitments,
                                   const std::vector<Removal>& under_way, const Snapshot& snapshot,
                                   const Settings& settings, Time now);

}  // namespace nodetide
