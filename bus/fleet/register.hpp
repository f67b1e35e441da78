#pragma once

#include <map>
#include <mutex>

#include "bus/fleet/wire.hpp"
#include "bus/store.hpp"
#include "support/call.hpp"

namespace nodetide::fleet {

inline constexpr const char* register_key = "clusters";
// A cluster that no hub has held for this long is forgotten.
inline constexpr Duration longest_absence = 7 * 24h;

// The store holds a list of these.
struct RegisterEntry {
  ClusterName cluster;
  Time last_held;
  NODETIDE_STORED_RECORD(RegisterEntry, "RegisterEntry", (cluster, "cluster"), (last_held, "last_held"));
};

// The clusters that the fleet has had, so that a dead one is reported missing. Each hub keeps the whole list, which
// survives a wipe of the store, and the store keeps it for hubs that start later.
class Register {
 public:
  using LastHeld = std::map<ClusterName, Time>;

  Register(Store& store, const Clock& clock) : store_(store), clock_(clock) {}

  // For each renewal of the leases. Belongs to one thread, may block, and throws StoreError.
  void update(const LeaseTable& table);
  // Safe from any thread.
  [[nodiscard]] LastHeld clusters() const;

 private:
  // Merges with the store's list, keeping the later time for each cluster.
  void exchange(Time now);

  Store& store_;
  const Clock& clock_;
  Time next_exchange_;

  mutable std::mutex mutex_;
  LastHeld clusters_;
};

}  // namespace nodetide::fleet
