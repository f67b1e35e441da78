#include "providers/simulated/watches.hpp"

namespace nodetide::simulated {

void Watches::start(EventSink& sink) {
  sink_ = &sink;
  for (std::size_t index = 0; index < source_count; ++index) list(static_cast<Source>(index));
}

void Watches::list(Source source) {
  Watch& watch = watch_of(source);
  const Objects::Table& objects = world_.objects.all(source);
  for (const auto& [name, entry] : objects) {
    const auto known = watch.published.find(name);
    if (known == watch.published.end() || known->second != entry.object)
      send(source, Observed{source, name, entry.object});
  }
  for (const auto& [name, object] : watch.published) {
    if (!objects.contains(name)) send(source, Gone{source, name});
  }
  send(source, SourceChanged{.source = source, .state = SourceState::Live});
  watch.connected = true;
}

void Watches::observe(const Change& change) {
  if (!watch_of(change.source).connected) return;
  if (change.after) {
    send(change.source, Observed{change.source, change.name, *change.after});
  } else {
    send(change.source, Gone{change.source, change.name});
  }
}

void Watches::send(Source source, Event event) {
  const Duration lag = faults_.lag_of(source);
  Watch& watch = watch_of(source);
  watch.queue.emplace_back(process_.now() + lag, std::move(event));
  if (watch.queue.size() == 1) process_.after(lag, [this, source] { deliver(source); });
}

void Watches::deliver(Source source) {
  Watch& watch = watch_of(source);
  for (; !watch.queue.empty() && watch.queue.front().first <= process_.now(); watch.queue.pop_front()) {
    publish(watch, std::move(watch.queue.front().second));
  }
  if (watch.queue.empty()) return;
  process_.after(watch.queue.front().first - process_.now(), [this, source] { deliver(source); });
}

void Watches::publish(Watch& watch, Event event) {
  std::visit(Overloaded{[&](const Observed& observed) { watch.published[observed.name] = observed.object; },
                        [&](const Gone& gone) { watch.published.erase(gone.name); },
                        [&](const SourceChanged& changed) { watch.state = changed.state; }, [](const auto&) {}},
             event);
  sink_->publish(std::move(event));
}

void Watches::resync() {
  for (std::size_t index = 0; index < source_count; ++index) {
    const auto source = static_cast<Source>(index);
    const Watch& watch = watch_of(source);
    sink_->publish(SourceChanged{.source = source, .state = SourceState::Loading});
    for (const auto& [name, object] : watch.published) sink_->publish(Observed{source, name, object});
    sink_->publish(SourceChanged{.source = source, .state = watch.state});
  }
}

void Watches::interrupt(Source source, Duration unnoticed, Duration outage) {
  Watch& watch = watch_of(source);
  if (!std::exchange(watch.connected, false)) return;
  watch.queue.clear();
  process_.after(unnoticed, [this, source, outage] {
    Watch& broken = watch_of(source);
    if (broken.state == SourceState::Live)
      publish(broken, SourceChanged{source, SourceState::Stale, "the watch broke"});
    process_.after(outage, [this, source] { list(source); });
  });
}

Shared<Group> Watches::cached(const GroupId& id) const {
  const auto& groups = watches_.at(static_cast<std::size_t>(Source::Groups)).published;
  const auto found = groups.find({"", id.value});
  return found != groups.end() ? std::get<Shared<Group>>(found->second) : Shared<Group>{};
}

}  // namespace nodetide::simulated
