#pragma once

#include <map>
#include <optional>
#include <span>
#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// The user's ranking of clusters: by the priority expander if it is in use, and by price.
class Ranking {
 public:
  using Nodes = std::span<const GroupNodes>;

  Ranking(const Snapshot& snapshot, const Settings& settings);

  // Of one node for an hour, in the units of `Price`. A group with no price is estimated from its resources, at the
  // highest rate that any priced group has.
  [[nodiscard]] double cost(const GroupId& group) const { return groups_.at(group).cost; }
  // Zero for the groups of the lowest priority, and one more for each higher one.
  [[nodiscard]] int tier(const GroupId& group) const { return groups_.at(group).tier; }
  [[nodiscard]] int tiers() const { return tiers_; }
  // False if the price expander comes before the priority expander.
  [[nodiscard]] bool priority_decides() const { return priority_decides_; }

  // Invariant 13. By priority, a cluster is better if it spends less on the lowest tier in which anything changes.
  [[nodiscard]] bool is_improvement(Nodes removed, Nodes added) const;
  [[nodiscard]] double cost(Nodes nodes) const;
  // No value unless every one of the groups has a price.
  [[nodiscard]] std::optional<Price> saving(Nodes removed, Nodes added) const;

 private:
  struct Entry {
    double cost = 0;
    bool priced = false;
    int tier = 0;
  };

  void estimate_costs(const Snapshot& snapshot);
  void find_tiers(const Priorities& priorities);

  std::map<GroupId, Entry> groups_;
  int tiers_ = 1;
  bool priority_decides_ = false;
};

// Adds to the group's entry, or makes one.
void add_nodes(std::vector<GroupNodes>& nodes, const GroupId& group, int count = 1);

}  // namespace nodetide
