#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "providers/cloud/caches.hpp"
#include "providers/cloud/oauth/bearer.hpp"
#include "providers/cloud/optional_call.hpp"
#include "providers/gce/resources.hpp"

// In a blue-green upgrade, GKE gives a node pool a second set of groups, drains the first, and keeps it for a rollback.
// Nothing in a group itself shows that.
namespace nodetide::gce {

// The other groups whose names differ from this one's only in GKE's hash. GKE shortens the names of clusters and pools,
// so these need not be of the same pool.
std::vector<Manager> namesakes(const Manager& manager, const std::vector<Manager>& in_zone);

struct BlueGreenUpgrade {
  // Why the pool's groups are rolling. Empty if there is no upgrade.
  std::string why;
  // The set that is to be deleted: blue, or green in a rollback.
  std::set<GroupName> outgoing;

  // Infers an upgrade when GKE cannot be asked. `siblings` are the other groups of the same pool in the same zone.
  static BlueGreenUpgrade infer(const Manager& manager, const std::vector<Manager>& siblings);
  // Neither set may scale down, and only the one that stays may scale up.
  void apply(const GroupName& name, Group& group) const;
};

// Asks GKE about upgrades. Safe from any thread.
class NodePools {
 public:
  // With an empty endpoint, nothing is asked.
  NodePools(std::string endpoint, oauth::Bearer& bearer) : endpoint_(std::move(endpoint)), bearer_(bearer) {}

  // Each is empty if GKE does not say, for whatever reason.
  std::optional<BlueGreenUpgrade> read(const Manager& manager, const InstanceTemplate& from,
                                       const cloud::Caller& caller);
  // The groups of a pool share an answer for a few seconds, but not once a namesake has come or gone.
  std::optional<BlueGreenUpgrade> recall(const Manager& manager, const InstanceTemplate& from,
                                         std::size_t namesake_count, const cloud::Caller& caller);

 private:
  const std::string endpoint_;
  oauth::Bearer& bearer_;
  cloud::OptionalCall call_{"container.clusters.get",
                            "two groups of one node pool in one zone are taken for a blue-green upgrade"};
  cloud::Remembered<std::optional<BlueGreenUpgrade>> recent_{10s};
};

}  // namespace nodetide::gce
