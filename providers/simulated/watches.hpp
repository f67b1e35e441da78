#pragma once

#include <map>
#include <memory>

#include "providers/simulated/watch_socket.hpp"

namespace nodetide::simulated {

// One process's feed: a watch actor for every source, each on a socket to the simulated API server.
class Watches {
 public:
  Watches(const World& world, Process& process, Faults& faults, watch::ActorFactory make_actor);
  ~Watches();

  void start(EventSink& sink);
  void observe(const Change& change);
  // Lists everything again, and publishes all of it.
  void resync();
  // See WatchSocket::interrupt.
  void interrupt(Source source, Duration unnoticed, Duration outage, OutageKind kind = OutageKind::Unreachable);

  // The group as its watch last showed it.
  [[nodiscard]] Shared<Group> cached(const GroupId& id) const;

 private:
  class SourceWatch;

  WatchServer server_;
  watch::ActorFactory make_actor_;
  std::map<Source, std::unique_ptr<SourceWatch>> watches_;
};

}  // namespace nodetide::simulated
