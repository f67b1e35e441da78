#pragma once

#include <optional>
#include <thread>

#include "messages/model/time.hpp"

namespace nodetide {

// Waits for a signal or a failure, and forces the process to exit if its shutdown hangs.
class Ending {
 public:
  // Takes over SIGTERM and SIGINT for this thread and all that it starts.
  Ending();
  Ending(const Ending&) = delete;
  Ending& operator=(const Ending&) = delete;
  ~Ending();

  // Makes `wait` return 1. Safe from any thread.
  void fail() const;
  // Sleeps until a signal or a failure, and returns the exit status. Unless this object is destroyed within
  // `grace` after that, the process exits with that status wherever it is stuck.
  int wait(Duration grace);

 private:
  int signals_;
  int failure_;
  std::jthread watchdog_;
};

}  // namespace nodetide
