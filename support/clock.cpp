#include "support/clock.hpp"

#include <condition_variable>
#include <ctime>
#include <mutex>
#include <random>

namespace nodetide {

Duration uptime() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
}

bool pause_for(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

Duration random_between(Duration least, Duration most) {
  std::random_device entropy;
  return Duration(std::uniform_int_distribution<Duration::rep>(least.count(), most.count())(entropy));
}

}  // namespace nodetide
