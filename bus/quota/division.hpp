#pragma once

#include "bus/quota/ledger.hpp"

namespace nodetide::quota {

// How one limit should be divided. Every hub works out the same from the same ledger, and moves its own clusters there.
class Division {
 public:
  Division(const Ledger& ledger, const Limit& limit, Time now);

  // What to grant this cluster next. It never takes the sum of what is held past the limit.
  [[nodiscard]] std::int64_t next_grant(const std::string& cluster, const ClusterShare& stake, bool may_rise) const;
  // Grants it.
  void charge(ClusterShare& stake, std::int64_t granted);

 private:
  // What each cluster that takes part has, and gets of what it wants.
  std::map<std::string, std::int64_t> due_;
  // On top of that, so that most growth waits for no hub.
  std::int64_t reserve_ = 0;
  // Below zero once the limit has been passed.
  std::int64_t unheld_ = 0;
  bool on_hold_ = false;
};

}  // namespace nodetide::quota
