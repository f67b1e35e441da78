#pragma once

#include <map>
#include <mutex>
#include <string>

#include "messages/model/time.hpp"

namespace nodetide::cloud {

// Our share of one of a cloud's rate limits: a token bucket for each key. `now` never steps back.
class CallBudget {
 public:
  // A bucket holds `burst` calls, and regains one in each `refill`.
  CallBudget(int burst, Duration refill) : burst_(burst), refill_(refill) {}

  [[nodiscard]] bool allows(const std::string& key, Duration now);
  // Spends one call, unless that would leave fewer than `reserve`.
  bool take(const std::string& key, Duration now, int reserve = 0);
  // The cloud has throttled a call, so the bucket is empty and its next call is at this time.
  void close_until(const std::string& key, Duration time);

 private:
  const int burst_;
  const Duration refill_;
  std::mutex mutex_;
  // When each bucket is full again.
  std::map<std::string, Duration> full_at_;
};

}  // namespace nodetide::cloud
