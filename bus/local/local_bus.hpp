#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "bus/bus.hpp"

namespace nodetide {

// Joins an edge and a core in one process, with no serialisation. A newer event about an object replaces one that is
// still waiting, in its place, so a flood of updates costs no more than the objects that it touches.
class LocalBus final : public CorePort, public EdgePort {
 public:
  // Publishers of objects wait while `capacity` events do. A run on one thread passes `unbounded`.
  static constexpr std::size_t unbounded = static_cast<std::size_t>(-1);
  explicit LocalBus(std::size_t capacity = 16384) : capacity_(capacity) {}

  void on_events(std::function<void()> ready) override;
  std::vector<Event> take(std::size_t most) override;
  void send(Command command) override;

  void publish(Event event) override;
  void on_command(std::function<void(Command)> handler) override;

  // Drops further events and frees any publisher that waits.
  void close();
  [[nodiscard]] std::size_t waiting() const;

 private:
  using Subject = std::pair<Source, ObjectName>;
  static std::optional<Subject> subject_of(const Event& event);

  const std::size_t capacity_;
  mutable std::mutex mutex_;
  std::condition_variable room_;
  std::deque<Event> events_;
  std::map<Subject, Event*> latest_;
  std::function<void()> ready_;
  bool signalled_ = false;
  bool closed_ = false;

  std::shared_mutex handler_mutex_;
  std::function<void(Command)> handler_;
};

}  // namespace nodetide
