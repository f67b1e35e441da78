#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "messages/protocol/events.hpp"

namespace nodetide {

// The core's end of the bus, and its only source of input. Every call is safe from any thread.
class CorePort {
 public:
  virtual ~CorePort() = default;
  // `ready` is called when events become available, and not again until `take` has returned none. Null stops the calls.
  virtual void on_events(std::function<void()> ready) = 0;
  virtual std::vector<Event> take(std::size_t most) = 0;
  virtual void send(Command command) = 0;
};

// The edge's end.
class EdgePort : public EventSink {
 public:
  // `handler` runs on the sender's thread and must not block. Null stops the calls.
  virtual void on_command(std::function<void(Command)> handler) = 0;
};

}  // namespace nodetide
