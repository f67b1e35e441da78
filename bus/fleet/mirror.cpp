#include "bus/fleet/mirror.hpp"

namespace nodetide::fleet {

void Mirror::take(const Event& event, Time now) {
  std::visit(Overloaded{[&](const Observed& seen) { table(seen.source).objects[seen.name] = seen.object; },
                        [&](const Gone& gone) { table(gone.source).objects.erase(gone.name); },
                        [&](const SourceChanged& change) { table(change.source).state = change; },
                        [&](const Heartbeat& heartbeat) {
                          heartbeat_ = heartbeat;
                          unsettled_until(now);
                        },
                        [&](const CommandResult& result) {
                          const auto write = writes_.find(result.command);
                          if (write == writes_.end() || result.outcome == Outcome::Unknown) return;
                          write->second.generation = result.outcome == Outcome::Done ? result.generation : 0;
                        },
                        [](const auto&) {}},
             event);
}

void Mirror::take(const Command& command, Time now) {
  // A group that hangs holds up a new core no longer than it would hold up pods.
  const auto expect = [&](const GroupId& id) { writes_[command.id] = {id, now + heartbeat_patience}; };
  if (const auto* resize = std::get_if<Resize>(&command.action)) expect(resize->group);
  if (const auto* removal = std::get_if<RemoveMachines>(&command.action)) expect(removal->group);
}

void Mirror::replay(EventSink& sink) const {
  for (std::size_t index = 0; index < source_count; ++index) {
    for (const auto& [name, object] : tables_[index].objects) {
      sink.publish(Observed{static_cast<Source>(index), name, object});
    }
  }
  for (const Table& known : tables_) {
    if (!known.state) continue;
    // A core waits for each source to have been listed, which a stale one has.
    if (known.state->state == SourceState::Stale) sink.publish(SourceChanged{known.state->source, SourceState::Live});
    sink.publish(*known.state);
  }
  if (heartbeat_) sink.publish(*heartbeat_);
}

const Group* Mirror::group(const GroupId& id) const {
  const auto& groups = tables_[static_cast<std::size_t>(Source::Groups)].objects;
  const auto found = groups.find({"", id.value});
  return found != groups.end() ? std::get<Shared<Group>>(found->second).get() : nullptr;
}

std::optional<Time> Mirror::unsettled_until(Time now) {
  std::erase_if(writes_, [&](const auto& entry) {
    const Write& write = entry.second;
    const Group* known = group(write.group);
    return now >= write.until || known == nullptr || (write.generation && known->generation >= *write.generation);
  });
  std::optional<Time> until;
  for (const auto& [id, write] : writes_) until = std::max(until.value_or(write.until), write.until);
  return until;
}

std::vector<std::pair<NodeName, RemovalIntent>> Mirror::open_removals() const {
  std::vector<std::pair<NodeName, RemovalIntent>> removals;
  for (const auto& [name, object] : tables_[static_cast<std::size_t>(Source::Nodes)].objects) {
    const Node& node = *std::get<Shared<Node>>(object);
    const std::optional<RemovalIntent>& intent = node.marks.intent;
    if (!intent) continue;
    const Group* owner = group(intent->group);
    const Machine* machine = owner != nullptr ? owner->find(intent->machine) : nullptr;
    if (machine != nullptr && !owner->is_leaving(*machine)) removals.emplace_back(node.name, *intent);
  }
  return removals;
}

}  // namespace nodetide::fleet
