#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "planning/devices/catalog.hpp"
#include "planning/devices/ledger.hpp"

namespace nodetide {

// All that a pod of one shape asks of devices, with its selectors compiled. For one thread at a time.
class DeviceNeeds {
 public:
  struct Alternative {
    const DeviceAlternative* asked = nullptr;
    // Its class's, and then its own.
    std::vector<cel::Selector> selectors;
    // The constraints of its claim that bind it.
    std::vector<const DeviceConstraint*> constraints;
    // Its position among the alternatives of all claims.
    std::size_t number = 0;
  };
  using Request = std::vector<Alternative>;

  struct Claim {
    // For messages.
    std::string name;
    // Empty for a claim of the pod's own.
    ObjectName shared;
    // If set, the claim is needed only on nodes whose devices serve this extended resource.
    std::string resource;
    Shared<DeviceClaimSpec> spec;
    std::vector<Request> requests;
  };

  // A replacement gets its claims from the templates as they are now.
  DeviceNeeds(const DeviceCatalog& catalog, const DeviceLedger& ledger, const PodShape& shape, bool replacement);

  [[nodiscard]] const std::vector<Claim>& claims() const { return claims_; }
  // Why no node can take such a pod.
  [[nodiscard]] const Impediment& obstacle() const { return obstacle_; }

  // What selectors have said of a pool's devices, by alternative and then by device. Nodes from one template share it.
  using Verdicts = std::vector<std::optional<cel::Outcome>>;
  Verdicts& verdicts_on(const Shared<DevicePool>& pool) const;

 private:
  Shared<DeviceClaimSpec> find_spec(const DeviceLedger& ledger, const PodShape& shape, const DeviceClaimUse& use,
                                    bool replacement);
  void add(const DeviceCatalog& catalog, Claim claim);
  Alternative compile(const DeviceCatalog& catalog, const Claim& claim, const DeviceRequest& request,
                      const DeviceAlternative& asked);

  std::vector<Claim> claims_;
  std::size_t alternatives_ = 0;
  Impediment obstacle_;
  // Only looked up, so the order of the pointers decides nothing.
  mutable std::unordered_map<const DevicePool*, std::pair<Shared<DevicePool>, Verdicts>> verdicts_;
};

// False for most pods, and then there is no need for the rest.
bool may_need_devices(const PodShape& shape, const DeviceCatalog& catalog);

// "2 devices of class gpu.nvidia.com"
std::string describe(const DeviceAlternative& alternative);
std::string describe(const DeviceClaimSpec& spec);

}  // namespace nodetide
