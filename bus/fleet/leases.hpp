#pragma once

#include <map>
#include <mutex>
#include <set>

#include "bus/fleet/wire.hpp"
#include "bus/store.hpp"
#include "support/call.hpp"

namespace nodetide::fleet {

inline constexpr Duration renewal_period = 1s;
// A hub loses its clusters once other hubs have seen no renewal from it for this long.
inline constexpr Duration lease_duration = 5s;
inline constexpr const char* leases_key = "leases";

// What the last renewal found.
struct LeaseState {
  // Rises whenever this hub finds itself missing from the table: it was too slow, or the store was wiped.
  std::uint64_t tenure = 0;
  std::set<ClusterName> held;
  // This hub has at least two more clusters than some other hub.
  bool overloaded = false;
  LeaseTable table;
};

// Which hub serves which cluster. All leases are one value, so a hub renews any number with one write. They only
// distribute the work: the agents ensure that no two hubs act on one cluster.
class Leases {
 public:
  Leases(HubId self, Store& store, const Clock& clock) : self_(std::move(self)), store_(store), clock_(clock) {}

  // These two are safe from any thread, and do not block. Leases that are no longer wanted are given up.
  // Returns whether a renewal should follow at once.
  bool want(std::set<ClusterName> clusters);
  [[nodiscard]] Shared<LeaseState> lease_state() const;

  // These two block, belong to one thread, and throw StoreError or VersionError.
  void renew();
  void resign();

 private:
  struct Observation {
    std::uint64_t beat = 0;
    Time since;
  };

  template <class Change>
  LeaseTable rewrite(const Change& change);
  void drop_lapsed(LeaseTable& table, Time now);
  void claim(const LeaseTable& others, HubEntry& own, Time now);

  const HubId self_;
  Store& store_;
  const Clock& clock_;
  // Timed by this hub's clock only.
  std::map<HubId, Observation> sightings_;
  std::map<ClusterName, Time> free_since_;
  Time renewed_;

  mutable std::mutex mutex_;
  std::set<ClusterName> wanted_;
  Shared<LeaseState> lease_state_ = share(LeaseState{});
};

}  // namespace nodetide::fleet
