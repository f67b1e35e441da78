#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "actors/runtime/runtime.hpp"

namespace caf {
class actor_system;
}

namespace nodetide {

// Runs every core actor in the same CAF shell, which stamps the time, keeps timers and routes what a step causes.
// An actor is spawned by the first message to its address, and ends when its state machine has finished.
class Shells {
 public:
  Shells(caf::actor_system& system, CoreOptions options, CorePort& bus, std::function<Time()> now);
  // Nothing is sent to the bus once this has returned. The actors end when the scheduler next runs them.
  ~Shells();

  [[nodiscard]] std::int64_t backlog() const;

  struct Directory;

 private:
  std::shared_ptr<Directory> directory_;
};

}  // namespace nodetide
