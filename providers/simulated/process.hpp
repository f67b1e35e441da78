#pragma once

#include <memory>

#include "providers/simulated/world.hpp"
#include "support/call.hpp"

namespace nodetide::simulated {

// The clock of one nodetide process. Its tasks wait while it is paused and are dropped when it dies.
class Process final : public Clock {
 public:
  Process(VirtualClock& virtual_clock, Duration offset) : virtual_clock_(virtual_clock), offset_(offset) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() override { drop_tasks(); }

  [[nodiscard]] Time now() const override { return virtual_clock_.now() + offset_; }
  [[nodiscard]] Duration offset() const { return offset_; }
  [[nodiscard]] bool alive() const { return alive_; }
  [[nodiscard]] bool awake() const { return alive() && virtual_clock_.now() >= paused_until_; }
  // On the world's clock.
  [[nodiscard]] Time paused_until() const { return paused_until_; }

  void after(Duration delay, VirtualClock::Task task);
  void pause(Duration duration);
  // Drops the tasks that wait, and all later ones.
  void drop_tasks() { *runs_tasks_ = false; }
  void kill() {
    alive_ = false;
    drop_tasks();
  }

 private:
  VirtualClock& virtual_clock_;
  Duration offset_;
  Time paused_until_;
  bool alive_ = true;
  // Shared, because tasks on the virtual clock outlive the process.
  std::shared_ptr<bool> runs_tasks_ = std::make_shared<bool>(true);
};

}  // namespace nodetide::simulated
