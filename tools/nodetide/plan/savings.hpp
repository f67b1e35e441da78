#pragma once

#include "tools/nodetide/plan/capture.hpp"
#include "tools/nodetide/plan/hourly_cost.hpp"

// The stored names of these records' fields are the keys of `nodetide plan -o json` with no file.
namespace nodetide::plan {

// What removing some nodes, and adding others, would take and bring.
struct Effect {
  int evicted = 0;
  // Lone replicas whose successor starts first. They are not among the evicted.
  int surged = 0;
  // These are savings, and negative if more is added than removed.
  double cores = 0;
  std::int64_t memory_bytes = 0;
  // No value unless every group concerned has a price.
  std::optional<double> monthly;
  NODETIDE_STORED_RECORD(Effect, "Effect", (evicted, "pods_evicted"), (surged, "pods_surged"), (cores, "cores_saved"),
                         (memory_bytes, "memory_bytes_saved"), (monthly, "monthly_saving"));
};

// A move, or the plain removal of one node.
struct SavingStep {
  Cause cause = Cause::None;
  std::vector<NodeName> old_nodes;
  std::vector<GroupNodes> new_nodes;
  // Empty nodes that would take pods instead of being removed.
  std::vector<NodeName> reused_nodes;
  Effect effect;
  NODETIDE_STORED_RECORD(SavingStep, "SavingStep", (cause, "cause"), (old_nodes, "old_nodes"), (new_nodes, "new_nodes"),
                         (reused_nodes, "reused_nodes"), (effect, "effect"));
};

// A node that is due to go, but that something holds for now.
struct HeldNode {
  NodeName node;
  Cause cause = Cause::None;
  std::string detail;
  NODETIDE_STORED_RECORD(HeldNode, "HeldNode", (node, "node"), (cause, "cause"), (detail, "detail"));
};

struct Savings {
  std::vector<SavingStep> moves;
  // What scale-down does without consolidation too.
  std::vector<SavingStep> removals;
  // These are in no total.
  std::vector<HeldNode> held;
  // Its saving in money is that of the steps that have one.
  Effect total;
  std::vector<HourlyCost> costs;
  std::vector<std::string> notes;
  NODETIDE_STORED_RECORD(Savings, "Savings", (moves, "moves"), (removals, "removals"), (held, "held"), (total, "total"),
                         (costs, "hourly_costs"), (notes, "notes"));
};

// Virtual time. On a large cluster the core searches once in 10 s, within its work budget.
inline constexpr Duration longest_search = 10min;

// What consolidation and scale-down would do to the cluster as it stands, if they did not have to wait.
Savings find_savings(Capture capture, Settings settings, const Limits& limits, Seed seed,
                     Duration patience = longest_search);

std::string savings_text(const Savings& savings);
std::string savings_json(const Savings& savings);

}  // namespace nodetide::plan
