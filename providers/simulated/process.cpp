#include "providers/simulated/process.hpp"

namespace nodetide::simulated {

void Process::after(Duration delay, VirtualClock::Task task) {
  virtual_clock_.after(delay, [this, runs = runs_tasks_, task = std::move(task)]() mutable {
    if (!*runs) return;
    if (awake()) {
      task();
    } else {
      after(paused_until_ - virtual_clock_.now(), std::move(task));
    }
  });
}

void Process::pause(Duration duration) {
  paused_until_ = std::max(paused_until_, virtual_clock_.now() + duration);
  // The clock must stop there even if nothing else is due.
  after(duration, [] {});
}

}  // namespace nodetide::simulated
