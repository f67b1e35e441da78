#include "planning/scale_down/moves/move_planning.hpp"

#include <algorithm>
#include "planning/scale_down/moves/search.hpp"

namespace nodetide {
namespace {

// A search costs far more than the rest of a pass, and what it finds has to wait for the unneeded time anyway.
Duration search_interval(std::span<const Disruption> replaceable) {
  Duration shortest = Duration::max();
  for (const Disruption& disruption : replaceable)
    shortest = std::min(shortest, disruption.candidate->policy.unneeded_time);
  return std::clamp<Duration>(shortest / 20, 1s, 30s);
}

template <class Predicate>
void keep_consolidations(MoveBook& book, const std::vector<PlannedMove>& earlier, const Predicate& node_may_stay) {
  for (const PlannedMove& plan : earlier) {
    if (plan.cause == Cause::Consolidated && std::ranges::all_of(plan.nodes, node_may_stay)) book.enter(plan);
  }
}

// Returns whether there is more to search.
bool search_for_moves(MoveBook& book, const GateInput& input, std::span<const Disruption> replaceable,
                      const std::vector<PlannedMove>& earlier, MoveMemory& memory) {
  const std::uint64_t revision = input.snapshot.revisions.any;
  if (memory.unexamined.empty()) memory.round_revision = revision;
  std::erase_if(memory.findings, [&](const auto& entry) {
    return !std::ranges::binary_search(replaceable, entry.first, {},
                                       [](const Disruption& d) -> const NodeName& { return d.candidate->node().name; });
  });
  SearchGround ground(input, book);
  const bool finished = find_mandated_moves(ground, replaceable, memory);
  // In a round of several searches, the moves found so far stand. So do those that a new round has not reached yet.
  const bool new_round = memory.unexamined.empty();
  if (!new_round) keep_consolidations(book, earlier, [](const NodeName&) { return true; });
  find_consolidations(ground, replaceable, earlier, memory);
  if (new_round)
    keep_consolidations(book, earlier, [&](const NodeName& node) { return memory.unexamined.contains(node); });
  std::erase_if(memory.unexamined, [&](const NodeName& node) { return book.is_taken(node); });
  // The nodes of a round's first searches were judged on an older cluster.
  return !finished || !memory.unexamined.empty() || memory.round_revision != revision;
}

}  // namespace

bool plan_moves(MoveBook& book, const GateInput& input, std::span<const Disruption> replaceable, MoveMemory& memory) {
  const Duration interval = search_interval(replaceable);
  const bool searches = input.now >= memory.searched_at + interval;
  std::vector<PlannedMove> earlier = std::exchange(memory.planned, {});
  bool more = true;
  if (searches) {
    memory.searched_at = input.now;
    more = search_for_moves(book, input, replaceable, earlier, memory);
  } else {
    for (PlannedMove& plan : earlier) book.enter(std::move(plan));
  }
  if (more) keep_earliest(input.deadline, memory.searched_at + interval);
  for (const CheckedMove& move : book.moves()) memory.planned.push_back(move.plan);
  const auto has_just_begun = [&](const Removal& removal) {
    return removal.move && removal.began >= memory.planning_since;
  };
  if (std::ranges::count(memory.planned, Cause::Consolidated, &PlannedMove::cause) == 0)
    memory.planning_since.reset();
  else if (!memory.planning_since || std::ranges::any_of(input.memory.removals, has_just_begun))
    memory.planning_since = input.now;
  return searches;
}

}  // namespace nodetide
