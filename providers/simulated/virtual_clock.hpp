#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "messages/model/time.hpp"

namespace nodetide::simulated {

// The virtual clock, and what is due on it. Tasks with the same time run in the order in which they were added.
class VirtualClock {
 public:
  using Task = std::function<void()>;

  explicit VirtualClock(Time start) : now_(start) {}

  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] std::optional<Time> next() const;
  void at(Time time, Task task);
  void after(Duration delay, Task task) { at(now_ + delay, std::move(task)); }

  void run_next();
  // Runs all that is due by then, and leaves the clock there. A task may call it too.
  void run_until(Time time);

 private:
  struct Entry {
    Time time;
    std::uint64_t serial = 0;
    Task task;
  };
  static bool runs_later(const Entry& one, const Entry& other);

  Time now_;
  std::uint64_t serial_ = 0;
  std::vector<Entry> heap_;
};

// A task that runs once, soon after any number of requests: how a controller answers a burst of changes.
class CoalescedTask {
 public:
  CoalescedTask(VirtualClock& virtual_clock, Duration delay, VirtualClock::Task task)
      : virtual_clock_(virtual_clock), delay_(delay), task_(std::move(task)) {}
  CoalescedTask(const CoalescedTask&) = delete;
  CoalescedTask& operator=(const CoalescedTask&) = delete;

  void request();

 private:
  VirtualClock& virtual_clock_;
  Duration delay_;
  VirtualClock::Task task_;
  bool requested_ = false;
};

}  // namespace nodetide::simulated
