#pragma once

#include <map>
#include <set>

#include "providers/simulated/workloads.hpp"

namespace nodetide::simulated {

struct DisruptionBudgetSpec {
  ObjectName id;
  std::optional<LabelSelector> selector;
  // maxUnavailable, or else minAvailable.
  bool counts_unavailable = false;
  int amount = 0;
  bool percent = false;
  bool always_evict_unready = false;
};

// The disruption controller and the Eviction API.
class Budgets {
 public:
  Budgets(VirtualClock& virtual_clock, Objects& objects, const Workloads& workloads);

  void apply(DisruptionBudgetSpec spec);
  void remove(const ObjectName& id);

  // Throws the CallError with which the API server would refuse it.
  void require_evictable(const Eviction& eviction) const;

 private:
  struct Kept {
    DisruptionBudgetSpec spec;
    std::map<ObjectName, Shared<Pod>> pods;
  };

  void observe(const Change& change);
  void publish();
  [[nodiscard]] DisruptionBudget status_of(const Kept& kept) const;

  Objects& objects_;
  const Workloads& workloads_;
  std::map<ObjectName, Kept> kept_;
  std::set<ObjectName> touched_;
  CoalescedTask chore_;
};

}  // namespace nodetide::simulated
