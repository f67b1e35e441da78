#include "bus/local/event_mirror.hpp"

#include <algorithm>
#include <iterator>

namespace nodetide {

std::size_t EventMirror::NameHash::operator()(const ObjectName& name) const {
  const std::hash<std::string> hash;
  return hash(name.namespace_name) * 31 + hash(name.name);
}

void EventMirror::take(const Event& event) {
  std::visit(
      Overloaded{[&](const Observed& seen) { table(seen.source).objects.insert_or_assign(seen.name, seen.object); },
                 [&](const Gone& gone) { table(gone.source).objects.erase(gone.name); },
                 [&](const SourceChanged& change) { table(change.source).state = change; }, [](const Notice&) {},
                 [](const CommandResult&) {}, [&](const auto&) { latest_[event.index()] = event; }},
      event);
}

std::vector<Event> EventMirror::events() const {
  std::vector<Event> all;
  for (const Source source : all_sources) std::ranges::move(objects(source), std::back_inserter(all));
  for (const Source source : all_sources) {
    const std::optional<SourceChanged>& state = table(source).state;
    if (!state) continue;
    // A core waits until each source has been listed, and a stale source has been.
    if (state->state == SourceState::Stale) all.emplace_back(SourceChanged{source, SourceState::Live});
    all.emplace_back(*state);
  }
  for (const auto& [kind, event] : latest_) all.push_back(event);
  return all;
}

std::vector<Observed> EventMirror::objects(Source source) const {
  std::vector<Observed> sorted;
  sorted.reserve(table(source).objects.size());
  for (const auto& [name, object] : table(source).objects) sorted.push_back({source, name, object});
  std::ranges::sort(sorted, {}, &Observed::name);
  return sorted;
}

const Group* EventMirror::group(const GroupId& id) const {
  const auto& groups = table(Source::Groups).objects;
  const auto found = groups.find({"", id.value});
  return found != groups.end() ? std::get<Shared<Group>>(found->second).get() : nullptr;
}

}  // namespace nodetide
