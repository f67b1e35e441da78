#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "planning/scale_down/removal_starts.hpp"

namespace nodetide {

// The order in which candidates are tried for removal. Useless nodes come first, then the less preferred and the
// dearer, then empty ones. Among equals, like groups stay level, and so do the zones of a group whose cloud rebalances
// them.
class RemovalOrder {
 public:
  // Sorts the candidates, which must then stay where they are.
  RemovalOrder(std::vector<Candidate>& candidates, const std::map<NodeName, const Removal*>& under_way,
               const Snapshot& snapshot, const Settings& settings);

  // Null once all have had their turn.
  Candidate* next();
  void count_as_gone(const Candidate& candidate) { --sizes_[pool_of(candidate)]; }
  // Why removing it as well would make its cloud terminate another machine.
  [[nodiscard]] std::optional<Reason> zone_bar(const Candidate& candidate) const;

 private:
  // A group, or one zone of a group whose cloud rebalances them.
  using Pool = std::pair<GroupId, std::string>;
  // Equally good candidates of like groups, by pool and best first.
  using Peers = std::map<Pool, std::deque<Candidate*>>;

  static Pool pool_of(const Candidate& candidate);
  void count_machines(const GroupView& view, const std::map<NodeName, const Removal*>& under_way);

  std::map<Pool, int> sizes_;
  std::vector<Peers> peers_;
  // For each turn, the peers that it goes to.
  std::vector<std::size_t> turns_;
  std::size_t taken_ = 0;
};

// Why an idle node stays in a zone that is not among its group's fullest.
Reason zone_imbalance(const std::string& zone);

}  // namespace nodetide
