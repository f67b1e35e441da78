#pragma once

#include "test/simulation/checker/move_rules.hpp"
#include "test/simulation/checker/node_budget_rules.hpp"
#include "test/simulation/checker/purchase_rules.hpp"
#include "test/simulation/checker/removal_rules.hpp"
#include "test/simulation/checker/replica_rules.hpp"
#include "test/simulation/checker/room_rules.hpp"
#include "test/simulation/checker/surge_rules.hpp"
#include "test/simulation/checker/word_rules.hpp"
#include "test/simulation/checker/write_rules.hpp"

namespace nodetide::checking {

// Tests the invariants against a run's history. It shares no decision code with the planners or the executor.
// Decisions are judged by what nodetide could have known; each comment that starts with "Allowance" says how.
class Checker {
 public:
  // All three must outlive it.
  Checker(const simulated::World& world, const Settings& settings, const Limits& limits)
      : context_{world, settings, limits} {}

  void witness(const simulated::Happening& happening);

  // Call it often while no faults hit nodetide itself; single groups may be failing. Returns whether a pod is pending
  // that a healthy group could help.
  bool check_progress();
  // For steady demand and no faults: what keeps the cluster from having converged, once it has been still this long.
  [[nodiscard]] std::optional<Violation> unfinished(Duration stillness) const;

  [[nodiscard]] const std::vector<Violation>& violations() const { return context_.violations; }

 private:
  CheckContext context_;
  WriteRules writes_{context_};
  RemovalRules removals_{context_};
  ReplicaRules replicas_{context_};
  SurgeRules surges_{context_};
  NodeBudgetRules node_budgets_{context_};
  MoveRules moves_{context_, removals_};
  PurchaseRules purchases_{context_, moves_};
  RequestRules requests_{context_};
  WordRules words_{context_};
  std::map<Uid, Time> helpable_since_;
  Time last_node_change_;
  Time last_change_;
  ObjectName last_changed_;
};

}  // namespace nodetide::checking
