#include <fmt/core.h>

#include <cmath>

#include "messages/model/text.hpp"
#include "tools/nodetide/plan/output.hpp"
#include "tools/nodetide/plan/savings.hpp"

namespace nodetide::plan {
namespace {

std::string node_names(const std::vector<NodeName>& nodes) {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const NodeName& node : nodes) names.push_back(node.value);
  return join(names, ", ");
}

std::string pods_text(const Effect& effect) {
  const std::string evicted = effect.evicted > 0 ? counted(effect.evicted, "pod") + " evicted" : "no pod evicted";
  return effect.surged > 0 ? fmt::format("{}, {} surged", evicted, effect.surged) : evicted;
}

std::string resources_text(const Effect& effect) {
  const double gibibytes = std::round(static_cast<double>(effect.memory_bytes) / 0x1p30 * 10) / 10;
  return fmt::format("{:g} cores and {:g}Gi of memory", effect.cores, gibibytes);
}

std::string effect_text(const Effect& effect) {
  if (!effect.monthly) return fmt::format("{}; saves {}", pods_text(effect), resources_text(effect));
  const double monthly = *effect.monthly;
  if (monthly < 0) return fmt::format("{}; costs {:.2f} a month more", pods_text(effect), -monthly);
  return fmt::format("{}; saves {:.2f} a month", pods_text(effect), monthly);
}

std::string step_text(const SavingStep& step) {
  const std::string why = step.cause == Cause::Consolidated ? "" : " (" + removal_label(step.cause) + ")";
  std::vector<std::string> places;
  places.reserve(step.new_nodes.size() + 1);
  for (const GroupNodes& added : step.new_nodes)
    places.push_back(counted(added.count, "new node") + " of " + added.group.value);
  if (!step.reused_nodes.empty()) places.push_back("the empty " + node_names(step.reused_nodes));
  if (places.empty()) return fmt::format("Remove {}{}", node_names(step.old_nodes), why);
  return fmt::format("Replace {}{} by {}", node_names(step.old_nodes), why, join(places, " and "));
}

void add_steps(std::string& report, std::string_view heading, const std::vector<SavingStep>& steps) {
  if (steps.empty()) return;
  add_line(report, std::string(heading));
  for (const SavingStep& step : steps) {
    add_line(report, "  " + step_text(step));
    add_line(report, "    " + effect_text(step.effect));
  }
}

std::string total_text(const Savings& savings) {
  std::int64_t removed = std::ssize(savings.removals);
  std::int64_t added = 0;
  for (const SavingStep& move : savings.moves) {
    removed += std::ssize(move.old_nodes);
    for (const GroupNodes& nodes : move.new_nodes) added += nodes.count;
  }
  return fmt::format("In all: {} removed, {} added, {}.", counted(removed, "node"), added, effect_text(savings.total));
}

}  // namespace

std::string savings_text(const Savings& savings) {
  std::string report;
  add_steps(report, "Moves:", savings.moves);
  add_steps(report, "Plain scale-down:", savings.removals);
  if (report.empty()) {
    add_line(report, "No node would be removed or replaced.");
  } else {
    add_line(report += "\n", total_text(savings));
  }
  if (!savings.held.empty()) add_line(report += "\n", "Due to go, but held for now and not counted:");
  for (const HeldNode& held : savings.held) add_line(report, fmt::format("  {}: {}", held.node.value, held.detail));
  report += cost_table(savings.costs);
  for (const std::string& note : savings.notes) add_line(report, "Note: " + note);
  return report;
}

std::string savings_json(const Savings& savings) { return versioned_json(savings); }

}  // namespace nodetide::plan
