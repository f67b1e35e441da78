#include "providers/simulated/watches.hpp"

#include <utility>

#include "providers/source_publisher.hpp"

namespace nodetide::simulated {

// The simulated counterpart of SourceView, for objects that need no decoding.
class Watches::SourceWatch final : public ObjectListener, public EventSink {
 public:
  SourceWatch(const WatchServer& server, Source source, const watch::ActorFactory& make_actor, EventSink& sink)
      : source_(source), sink_(sink), publisher_(source, *this), socket_(server, source, make_actor, *this) {}

  WatchSocket& socket() { return socket_; }
  void resync() {
    publisher_.publish_all_again();
    socket_.start();
  }
  [[nodiscard]] Shared<Group> group(const GroupId& id) const {
    const auto found = groups_.find(id.value);
    return found != groups_.end() ? found->second : Shared<Group>{};
  }

  void list_begins() override { publisher_.list_begins(); }
  void list_ends() override {
    publisher_.list_ends();
    publisher_.publish_state();
  }
  void state_changed(const watch::Health& health) override {
    publisher_.state_changed(health);
    publisher_.publish_state();
  }
  void take(const ServedObject& served) override {
    if (!served.object) {
      publisher_.remove(served.name);
    } else if (publisher_.update(served.name, Digest(served.revision))) {
      publisher_.send(Observed{source_, served.name, *served.object});
    }
  }

  void publish(Event event) override {
    if (source_ == Source::Groups) {
      if (const auto* seen = std::get_if<Observed>(&event))
        groups_[seen->name.name] = std::get<Shared<Group>>(seen->object);
      if (const auto* gone = std::get_if<Gone>(&event)) groups_.erase(gone->name.name);
    }
    sink_.publish(std::move(event));
  }

 private:
  Source source_;
  EventSink& sink_;
  std::map<std::string, Shared<Group>> groups_;
  SourcePublisher publisher_;
  WatchSocket socket_;
};

Watches::Watches(const World& world, Process& process, Faults& faults, watch::ActorFactory make_actor)
    : server_{world.objects, process, faults}, make_actor_(std::move(make_actor)) {}

Watches::~Watches() = default;

void Watches::start(EventSink& sink) {
  for (std::size_t index = 0; index < source_count; ++index) {
    const auto source = static_cast<Source>(index);
    (watches_[source] = std::make_unique<SourceWatch>(server_, source, make_actor_, sink))->socket().start();
  }
}

void Watches::observe(const Change& change) {
  const auto found = watches_.find(change.source);
  if (found == watches_.end()) return;
  server_.changes.add({server_.process.now(),
                       change.source,
                       {change.name, change.after, server_.objects.revision(change.source, change.name)}});
  found->second->socket().note_change();
}

void Watches::resync() {
  for (const auto& [source, each] : watches_) each->resync();
}

void Watches::interrupt(Source source, Duration unnoticed, Duration outage, OutageKind kind) {
  watches_.at(source)->socket().interrupt(unnoticed, outage, kind);
}

Shared<Group> Watches::cached(const GroupId& id) const {
  const auto found = watches_.find(Source::Groups);
  return found != watches_.end() ? found->second->group(id) : Shared<Group>{};
}

}  // namespace nodetide::simulated
