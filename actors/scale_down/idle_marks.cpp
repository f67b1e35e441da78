#include "actors/scale_down/idle_marks.hpp"

#include <algorithm>

#include "messages/model/sorting.hpp"

namespace nodetide {

void IdleMarks::compare(const std::map<NodeName, Time>& idle_since, const Snapshot& snapshot,
                        const Settings& settings) {
  wanted.clear();
  const bool taint = settings.scale_down.soft_taints_at_once > 0;
  for (const auto& [name, state] : snapshot.cluster.nodes()) {
    if (!state->node) continue;
    const NodeMarks& marks = state->node->marks;
    const auto idle = idle_since.find(name);
    if (idle != idle_since.end()) {
      // Rounded up, so that a node never seems idle for longer after a restart.
      const Time since = std::chrono::ceil<std::chrono::seconds>(idle->second);
      if (marks.deletion_taint || (marks.idle_since == since && marks.candidate_taint.has_value() == taint)) continue;
      wanted.push_back({name, state->node->uid, since, taint});
    } else if (!marks.deletion_taint &&
               (marks.idle_since || (marks.candidate_taint && snapshot.memberships.contains(name)))) {
      wanted.push_back({name, state->node->uid, std::nullopt, false});
    }
  }
  // Outdated marks are cleared first, because a new leader would trust them.
  stable_sort_by(wanted, [](const MarkIdle& mark) { return mark.since.has_value(); });
}

void IdleMarks::take(const CommandResult& result, Time now) {
  for (auto& [node, write] : writes) {
    if (write.command == result.command)
      write = {write.command, true, now + (result.outcome == Outcome::Done ? 2s : 10s)};
  }
}

void IdleMarks::flush(Step& step) {
  std::erase_if(writes, [&](const auto& entry) { return step.now >= entry.second.until; });
  const int limit =
      step.settings.scale_down.soft_taints_at_once > 0 ? step.settings.scale_down.soft_taints_at_once : 10;
  auto in_flight = std::ranges::count_if(writes, [](const auto& entry) { return !entry.second.answered; });
  std::erase_if(wanted, [&](const MarkIdle& mark) {
    if (in_flight >= limit || writes.contains(mark.node)) return false;
    writes[mark.node] = {step.command(mark), false, step.now + command_lifetime};
    ++in_flight;
    return true;
  });
  for (const auto& [node, write] : writes) step.wake_at(write.until);
}

}  // namespace nodetide
