#include "providers/simulated/virtual_clock.hpp"

#include <algorithm>
#include <utility>

namespace nodetide::simulated {

bool VirtualClock::runs_later(const Entry& one, const Entry& other) {
  return one.time != other.time ? one.time > other.time : one.serial > other.serial;
}

std::optional<Time> VirtualClock::next() const {
  return heap_.empty() ? std::nullopt : std::optional(heap_.front().time);
}

void VirtualClock::at(Time time, Task task) {
  heap_.push_back({std::max(time, now_), serial_++, std::move(task)});
  std::ranges::push_heap(heap_, runs_later);
}

void VirtualClock::run_next() {
  std::ranges::pop_heap(heap_, runs_later);
  const Entry entry = std::move(heap_.back());
  heap_.pop_back();
  now_ = entry.time;
  entry.task();
}

void VirtualClock::run_until(Time time) {
  while (!heap_.empty() && heap_.front().time <= time) run_next();
  now_ = std::max(now_, time);
}

void CoalescedTask::request() {
  if (std::exchange(requested_, true)) return;
  virtual_clock_.after(delay_, [this] {
    requested_ = false;
    task_();
  });
}

}  // namespace nodetide::simulated
