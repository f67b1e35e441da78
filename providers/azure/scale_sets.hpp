#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "providers/azure/paths.hpp"
#include "providers/cloud/rate_limited_call.hpp"

namespace nodetide::azure {

// Reads scale sets and their machines within Azure's rate limits. Each call throws CallError.
class ScaleSets {
 public:
  ScaleSets(ResourceManager& manager, Paths& paths) : manager_(manager), paths_(paths) {}

  // Leaves out those that cannot be understood.
  std::vector<ScaleSet> list(const cloud::Caller& caller);
  // Fresh. Empty if Azure says that there is none.
  std::optional<ScaleSet> find(const std::string& name, const cloud::Caller& caller);
  ScaleSet get(const std::string& name, const cloud::Caller& caller);

  // All of them, by id. The scale set is read again if it counts more, since one may just have gone.
  std::vector<Instance> instances(ScaleSet& set, cloud::Recency recency, const cloud::Caller& caller);
  // As far as can be told, the scale set has exactly the group's machines.
  bool has_only(const ScaleSet& set, const Group& group, const cloud::Caller& caller);

 private:
  using Census = cloud::RateLimitedCall<int>;

  std::vector<Instance> list_instances(const ScaleSet& set, const cloud::Caller& caller);
  // How many machines the scale set says that it has.
  Census::Known census(const ScaleSet& set, cloud::Recency recency, const cloud::Caller& caller);

  ResourceManager& manager_;
  Paths& paths_;
  // Azure allows 36 for each set and 12 more a minute, which getting its latest rolling upgrade also draws on.
  cloud::CallBudget gets_{12, 15s};
  // Azure allows 30 for each set and 10 more a minute.
  Census census_{"Microsoft.Compute/virtualMachineScaleSets/instanceView/read",
                 "a list of machines is not checked against their count",
                 {.burst = 16, .refill = 10s, .lifetime = 10s}};
};

}  // namespace nodetide::azure
