#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "planning/cluster/demand.hpp"

// Keeps teams (pods tied by required affinity, see teams.hpp) from counting on the same room.
namespace nodetide {

// The nodes of one group that hold no workload yet, or do not exist yet.
struct TeamSite {
  const NodeState* empty = nullptr;
  std::int64_t nodes = 0;
  // How many of them exist or are on their way.
  std::int64_t requested_nodes = 0;
};

// What the teams that share a zone, or another domain, have taken of each site.
class DomainLedger {
 public:
  // Unless it pins each team to one domain, the expanders choose, and a team is charged to all that it may go to.
  explicit DomainLedger(bool pins_teams) : pins(pins_teams) {}

  // The values of the label whose sites still have room for this many of the demand's pods.
  [[nodiscard]] std::set<std::string> domains_holding(const std::vector<TeamSite>& sites, const Demand& demand,
                                                      const std::string& key, std::int64_t pods) const;
  // The domain with unclaimed nodes already requested, or else with the least room. Empty if no site has the label.
  [[nodiscard]] std::set<std::string> best_domain(const std::vector<TeamSite>& sites, const std::string& key) const;
  // Charges all the demand's pods to each domain of these sites.
  void take(const std::vector<TeamSite>& sites, const Demand& demand, const std::string& key);

  bool pins;
  // Some team has found no domain only because of the others.
  bool overbooked = false;

 private:
  [[nodiscard]] double taken(const TeamSite& site) const;

  // In nodes.
  std::map<const NodeState*, double> taken_;
};

// The scheduler may put any teams together on a node. So for each stand-in, returns the most teams to plan per new
// node: as many of the largest as fit. Zero where resources alone are limit enough.
std::vector<std::size_t> most_teams_per_node(const std::vector<Shared<PodShape>>& teams,
                                             const std::vector<TeamSite>& sites);

}  // namespace nodetide
