#include "bus/quota/division.hpp"

#include <algorithm>

namespace nodetide::quota {

Division::Division(const Ledger& ledger, const Limit& limit, Time now)
    : unheld_(limit.most), on_hold_(!ledger.hold_on(limit, now).empty()) {
  std::int64_t room = limit.most;
  std::map<std::pair<Time, std::string>, std::int64_t> queue;
  for (const auto& [cluster, account] : ledger.accounts) {
    const auto found = account.stakes.find(limit.name);
    if (found == account.stakes.end()) continue;
    const ClusterShare& stake = found->second;
    unheld_ -= stake.held;
    if (is_silent(account, now) || ledger.is_retired(cluster)) {
      room -= stake.held;
      continue;
    }
    room -= stake.used;
    due_[cluster] = stake.used;
    if (stake.wanted > 0 && now >= account.admitted) queue[{account.queued, cluster}] = stake.wanted;
  }
  room = std::max<std::int64_t>(room, 0);
  // First come, first served: equal parts might each be less than one node.
  for (const auto& [place, wanted] : queue) {
    const std::int64_t more = std::min(wanted, room);
    due_[place.second] += more;
    room -= more;
  }
  // Half stays unassigned, since a silent cluster's reserve cannot be reclaimed.
  if (!due_.empty()) reserve_ = room / 2 / std::ssize(due_);
}

std::int64_t Division::next_grant(const std::string& cluster, const ClusterShare& stake, bool may_rise) const {
  const auto due = due_.find(cluster);
  if (due == due_.end()) return 0;
  // Otherwise each node that comes or goes would send every cluster a new grant.
  const bool near = std::abs(stake.granted - due->second - reserve_) <= reserve_ / 2;
  std::int64_t granted = std::min(near ? stake.granted : due->second + reserve_, stake.held + unheld_);
  if (on_hold_ || !may_rise) granted = std::min(granted, stake.granted);
  return std::max<std::int64_t>(granted, 0);
}

void Division::charge(ClusterShare& stake, std::int64_t granted) {
  const std::int64_t more = std::max<std::int64_t>(granted - stake.held, 0);
  unheld_ -= more;
  stake.held += more;
  stake.granted = granted;
}

}  // namespace nodetide::quota
