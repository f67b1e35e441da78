#pragma once

#include <map>
#include <set>

#include "test/simulation/checker/court.hpp"

namespace nodetide::checking {

// Judges the core's decisions to remove by what it had been told: places for pods, the cluster's minimum, and doubt.
class RemovalRules {
 public:
  explicit RemovalRules(Court& court) : court_(court) {}

  void witness(const simulated::Happening& happening);

 private:
  void take_command(const Action& action);
  void check_eviction(const EvictPods& order);
  [[nodiscard]] std::string doubt_about(const View& view, const NodeName& node) const;
  [[nodiscard]] std::string undercut_by(const View& view, const NodeName& node) const;
  [[nodiscard]] bool has_places(const View& view, const std::set<NodeName>& drained, const std::set<NodeName>& closed,
                                Spread spread) const;

  Court& court_;
  // Nodes that this process has begun to evict from, and has not let go.
  std::set<NodeName> draining_;
  std::set<RemovalId> begun_;
  std::optional<Time> last_eviction_;
};

}  // namespace nodetide::checking
