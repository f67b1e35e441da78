#pragma once

#include <map>
#include <mutex>
#include <set>

#include "messages/model/group.hpp"

namespace nodetide::cloud {

// GKE and AKS upgrade a pool from outside its group, which shows no more than outdated machines. Those alone prove
// nothing, since some changes leave them for good. So an upgrade is taken to be under way while they keep changing.
class UpgradeDetector {
 public:
  // Draining one node may take an hour.
  static constexpr Duration patience = 90min;
  // For the surge machines, which go after the last outdated one.
  static constexpr Duration aftermath = 10min;

  explicit UpgradeDetector(Duration longest_lull = patience) : longest_lull_(longest_lull) {}

  // Call it with each description of the group. `now` never steps back.
  bool under_way(const Group& group, Duration now);
  // We delete this machine ourselves, so its going is no sign.
  void disregard(const GroupId& group, const MachineId& machine);

 private:
  struct Progress {
    std::set<MachineId> outdated;
    std::set<MachineId> disregarded;
    Duration until{};
  };

  const Duration longest_lull_;
  std::mutex mutex_;
  std::map<GroupId, Progress> groups_;
};

}  // namespace nodetide::cloud
