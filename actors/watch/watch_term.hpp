#pragma once

#include <chrono>
#include <optional>

#include "messages/model/random.hpp"
#include "messages/model/time.hpp"

namespace nodetide::watch {

// No load balancer limits a connection's silence or age to less than this.
inline constexpr Duration shortest_connection_limit = 2s;

// Jitter, so that watches do not act in step. Both ends are included.
Duration draw_between(Random& random, Duration least, Duration most);

// Chooses how long each watch request lasts, so that it ends before a load balancer would drop it.
class WatchTerm {
 public:
  explicit WatchTerm(std::chrono::seconds usual) : usual_(usual) {}

  [[nodiscard]] std::chrono::seconds next(Random& random) const;
  void note_completed();
  // A watch ended early, at this age and after this long a silence.
  void note_dropped(Duration age, Duration silence);

 private:
  struct Drop {
    Duration age{};
    Duration silence{};
  };

  std::chrono::seconds usual_;
  Drop last_drop_;
  std::optional<Duration> limit_;
  // Watches that have ended on time since the last drop.
  int completed_ = 0;
};

}  // namespace nodetide::watch
