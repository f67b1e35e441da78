#include "bus/fleet/pending_resizes.hpp"

#include <algorithm>

namespace nodetide::fleet {

void PendingResizes::take(const Command& command, Time now) {
  // The limit keeps one group that hangs from holding up a new core for long.
  const auto expect = [&](const GroupId& id) { writes_[command.id] = {id, now + heartbeat_patience}; };
  if (const auto* resize = std::get_if<Resize>(&command.action)) expect(resize->group);
  if (const auto* removal = std::get_if<RemoveMachines>(&command.action)) expect(removal->group);
}

void PendingResizes::take(const CommandResult& result) {
  const auto write = writes_.find(result.command);
  if (write == writes_.end() || result.outcome == Outcome::Unknown) return;
  write->second.generation = result.outcome == Outcome::Done ? result.generation : 0;
}

std::optional<Time> PendingResizes::unsettled_until(const EventMirror& mirror, Time now) {
  std::erase_if(writes_, [&](const auto& entry) {
    const Write& write = entry.second;
    const Group* known = mirror.group(write.group);
    return now >= write.until || known == nullptr || (write.generation && known->generation >= *write.generation);
  });
  std::optional<Time> until;
  for (const auto& [id, write] : writes_) until = std::max(until.value_or(write.until), write.until);
  return until;
}

}  // namespace nodetide::fleet
