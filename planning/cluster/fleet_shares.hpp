#pragma once

#include <map>
#include <memory>
#include <span>

#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// What the cluster's groups use of its shares of the fleet's limits. A copy costs one number for each share.
class ShareTotals {
 public:
  // Counts every listed machine, and those that a target, a proposal or an unanswered write may still bring.
  ShareTotals(const Snapshot& snapshot, const UnansweredByGroup& unanswered);

  // More machines of the template's size, or fewer.
  void add(const GroupId& group, int count = 1);
  // The fleet limit that one more machine of the group would exceed.
  [[nodiscard]] std::optional<Reason> exceeded_by(const GroupId& group) const;
  // From now on the known limits are ignored, so that a plan shows all that is wanted.
  void lift() { lifted_ = true; }
  // Raises each sum to the other's.
  void keep_highest(const ShareTotals& other);

  // What is used here, and what `wanted` uses beyond that.
  [[nodiscard]] std::vector<ShareUse> uses(const ShareTotals& wanted) const;

 private:
  // How much a new machine uses of the share with this index.
  struct Draw {
    std::size_t share = 0;
    std::int64_t amount = 0;
  };
  using Draws = std::map<GroupId, std::vector<Draw>>;

  [[nodiscard]] std::span<const Draw> draws_of(const GroupId& group) const;

  const std::vector<FleetShare>* shares_;
  std::shared_ptr<const Draws> draws_;
  std::vector<std::int64_t> used_;
  bool lifted_ = false;
};

// A few words for a reason that `exceeded_by` gave, with the limit's name.
std::string fleet_summary(const Reason& reason);

}  // namespace nodetide
