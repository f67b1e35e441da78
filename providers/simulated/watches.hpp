#pragma once

#include <array>
#include <deque>

#include "providers/simulated/faults.hpp"
#include "providers/simulated/process.hpp"

namespace nodetide::simulated {

// One process's list-and-watch of every source.
class Watches {
 public:
  Watches(const World& world, Process& process, Faults& faults) : world_(world), process_(process), faults_(faults) {}

  void start(EventSink& sink);
  void observe(const Change& change);
  // Publishes again all that it has published.
  void resync();
  // The watch falls silent. It is reported stale after `unnoticed`, and lists again `outage` after that.
  void interrupt(Source source, Duration unnoticed, Duration outage);

  // The group as it was last published.
  [[nodiscard]] Shared<Group> cached(const GroupId& id) const;

 private:
  struct Watch {
    // Events on their way, with the time at which each is due.
    std::deque<std::pair<Time, Event>> queue;
    std::map<ObjectName, Object> published;
    SourceState state = SourceState::Loading;
    bool connected = false;
  };

  Watch& watch_of(Source source) { return watches_.at(static_cast<std::size_t>(source)); }
  void list(Source source);
  void send(Source source, Event event);
  void deliver(Source source);
  void publish(Watch& watch, Event event);

  const World& world_;
  Process& process_;
  Faults& faults_;
  EventSink* sink_ = nullptr;
  std::array<Watch, source_count> watches_;
};

}  // namespace nodetide::simulated
