#pragma once

#include <optional>
#include <string>

#include "providers/azure/paths.hpp"
#include "providers/cloud/api.hpp"
#include "providers/cloud/rate_limited_call.hpp"
#include "providers/cloud/upgrade_detector.hpp"

namespace nodetide::azure {

// What AKS or a rolling upgrade is doing to each scale set.
class Rollouts {
 public:
  Rollouts(ResourceManager& manager, Paths& paths) : manager_(manager), paths_(paths) {}

  // Records in the description, whose machines must be filled in, whether the group may scale up and down. Returns its
  // AKS node pool, which is blank if it has none or that cannot be read.
  AgentPool apply(const ScaleSet& set, cloud::Recency recency, const cloud::Caller& caller,
                  cloud::Description& description);
  // We delete this machine ourselves, so its going is no sign of an upgrade.
  void disregard(const GroupId& group, const MachineId& machine) { upgrade_detector_.disregard(group, machine); }

 private:
  AgentPool apply_pool(const ScaleSet& set, const std::string& name, cloud::Recency recency,
                       const cloud::Caller& caller, cloud::Description& description);
  void apply_upgrade(const ScaleSet& set, cloud::Recency recency, const cloud::Caller& caller,
                     cloud::Description& description);

  ResourceManager& manager_;
  Paths& paths_;
  cloud::UpgradeDetector upgrade_detector_;
  // The status of the latest one. It shares Azure's bucket with getting the scale set.
  cloud::RateLimitedCall<std::string> upgrades_{"Microsoft.Compute/virtualMachineScaleSets/rollingUpgrades/read",
                                                "a rolling upgrade is recognised only by outdated machines",
                                                {.burst = 12, .refill = 10s, .lifetime = 30s}};
  // AKS allows 60 and one more a second, for all clients in the subscription.
  cloud::RateLimitedCall<AgentPool> pools_{
      "Microsoft.ContainerService/managedClusters/agentPools/read",
      "the settings of an AKS pool are not known, and its upgrade is recognised only by outdated machines",
      {.burst = 24, .refill = 2s, .lifetime = 30s, .shared = true}};
};

}  // namespace nodetide::azure
