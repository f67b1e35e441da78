#pragma once

#include "bus/quota/ledger.hpp"

namespace nodetide::quota {

// How one limit should be divided. Every hub computes the same from the same ledger, and applies it to its clusters.
class Division {
 public:
  Division(const Ledger& ledger, const Limit& limit, Time now);

  // What to grant this cluster next. It never takes the sum of what is held past the limit.
  [[nodiscard]] std::int64_t next_grant(const std::string& cluster, const ClusterShare& stake, bool may_rise) const;
  // Records the grant in the cluster's share.
  void charge(ClusterShare& stake, std::int64_t granted);

 private:
  // For each active cluster: what it uses, plus what it gets of its request.
  std::map<std::string, std::int64_t> due_;
  // Headroom on top of that, so that most scale-ups need not wait for a hub.
  std::int64_t reserve_ = 0;
  // Negative once the limit is exceeded.
  std::int64_t unheld_ = 0;
  bool on_hold_ = false;
};

}  // namespace nodetide::quota
