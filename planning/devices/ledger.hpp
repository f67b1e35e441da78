#pragma once

#include <span>
#include <vector>

#include "messages/protocol/sources.hpp"
#include "planning/cluster/cow_map.hpp"

namespace nodetide {

// A claim of a pod that is being placed.
struct DeviceGrant {
  // Empty for a claim of the pod's own.
  ObjectName shared;
  // Null if the claim is shared and already allocated.
  Shared<DeviceAllocation> allocation;
};

// The claims, and which devices they hold. A claim holds its devices while one of its pods is on a node. So a pod that
// has left frees them at once, as the claim controller soon will, and a pod that is being bound is not counted twice.
class DeviceLedger {
 public:
  struct Hold {
    Digest claim;
    // Lives as long as the entry.
    const AllocatedDevice* device = nullptr;
  };

  // Both add, replace, or with null remove.
  void set_claim(const ObjectName& id, const Shared<DeviceClaim>& claim);
  void set_template(const ObjectName& id, const Shared<DeviceClaimTemplate>& claim_template);
  void save(std::vector<Object>& objects) const;

  // Counts a pod that is really bound, or with -1 takes it back.
  void count_user(const Pod& pod, int change);
  // The same for a pod that a plan puts on a node.
  void seat(const NodeName& node, const Pod& pod, const std::vector<DeviceGrant>& grants);
  void unseat(const NodeName& node, const Pod& pod);

  [[nodiscard]] const CowMap<ObjectName, Shared<DeviceClaim>>& claims() const { return claims_; }
  // These three are null if there is none.
  [[nodiscard]] const DeviceClaim* claim(const ObjectName& id) const;
  [[nodiscard]] const DeviceClaimTemplate* claim_template(const ObjectName& id) const;
  [[nodiscard]] const DeviceAllocation* held_by(const ObjectName& claim) const;
  [[nodiscard]] int users(const ObjectName& claim) const;
  // Some pod is on a node, though one of its claims does not show its devices yet.
  [[nodiscard]] bool lags() const { return lagging_ > 0; }
  // In no particular order, and without admin access.
  [[nodiscard]] std::span<const Hold> holds(const std::string& driver, const std::string& pool) const;

 private:
  struct Account {
    int users = 0;
    Shared<DeviceClaim> real;
    Shared<DeviceAllocation> planned;

    [[nodiscard]] Shared<DeviceAllocation> held() const;
  };

  template <class Change>
  void edit(Digest claim, const Change& change);

  CowMap<ObjectName, Shared<DeviceClaim>> claims_;
  CowMap<ObjectName, Shared<DeviceClaimTemplate>> templates_;
  CowMap<Digest, Account> accounts_;
  int lagging_ = 0;
  // By driver and pool.
  CowMap<Digest, Cow<std::vector<Hold>>> holds_;
  // The accounts of each seated pod.
  CowMap<Digest, Shared<std::vector<Digest>>> seats_;
};

}  // namespace nodetide
