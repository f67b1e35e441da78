#pragma once

#include <map>
#include <optional>
#include <vector>

#include "messages/model/settings.hpp"
#include "providers/simulated/world.hpp"
#include "test/simulation/storm/rng.hpp"

namespace nodetide::storm {

// Adds consolidation, prices, rotation, retirement, node budgets and surges to a generated world, each in about half of
// them. It has random numbers of its own, so the rest of the world is what the seed would make without it.
class CostFeatures {
 public:
  CostFeatures(Seed seed, simulated::World& world) : rng_(~seed.value), world_(world) {}
  CostFeatures(const CostFeatures&) = delete;
  CostFeatures& operator=(const CostFeatures&) = delete;

  // Call it once the groups exist. An operator keeps editing their rules until `stop`.
  void start(Settings& settings);
  void stop() { editing_ = false; }
  // Puts some workloads under a Deployment.
  void adopt(const std::vector<ObjectName>& controllers);
  void set_headroom(const GroupId& id, const Headroom& headroom);
  // Lets nodes grow old enough for the cluster to come to rest. Those that it began with are still too old.
  void slow_rotation();

 private:
  // What the group ConfigMap says of one group, besides its options.
  struct Rule {
    std::optional<Price> price;
    std::vector<NodeBudget> budgets;
    bool retired = false;
    std::vector<Headroom> headroom;
  };

  void choose_flags(Settings& settings);
  void choose_options(const GroupId& id);
  Price some_price(const GroupId& id);
  std::vector<NodeBudget> some_budgets();
  void publish(const GroupId& id);
  void add_service();
  void edit_again();
  void edit();

  Rng rng_;
  simulated::World& world_;
  std::map<GroupId, Rule> rules_;
  // Small pods that may run anywhere, so that there is something to move.
  std::vector<ObjectName> services_;
  Duration max_node_age_{};
  Duration eviction_time_{};
  // The share of groups, in percent, that each applies to.
  int priced_ = 0;
  int budgeted_ = 0;
  int retiring_ = 0;
  int with_own_options_ = 0;
  bool editing_ = false;
};

}  // namespace nodetide::storm
