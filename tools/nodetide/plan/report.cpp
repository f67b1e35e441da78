#include <fmt/core.h>

#include <algorithm>

#include "messages/model/text.hpp"
#include "tools/nodetide/plan/forecast.hpp"
#include "tools/nodetide/plan/output.hpp"

namespace nodetide::plan {
namespace {

std::string prospect_text(const PodsForecast& prospect) {
  const std::string pods = counted(prospect.pods, "pod");
  switch (prospect.fate) {
    case Fate::HasNode:
      return fmt::format("{} already {} a node", pods, prospect.pods == 1 ? "has" : "have");
    case Fate::FitsToday:
      return pods + " would fit today's nodes";
    case Fate::NeedsNode:
      return pods + " would wait for a new node" + (prospect.group.empty() ? "" : " of " + prospect.group.value);
    case Fate::Rejected:
      return fmt::format("{} would be rejected: {}", pods, prospect.detail);
    case Fate::Pending:
      break;
  }
  if (prospect.cause == Cause::AwaitingRequest) return fmt::format("{} would wait: {}", pods, prospect.detail);
  return fmt::format("{} would stay pending: {}", pods, prospect.refusals.empty() ? prospect.detail : "no group helps");
}

void add_workload(std::string& report, const WorkloadForecast& workload) {
  const std::string now = workload.pods_before > 0 ? fmt::format(" (now {})", workload.pods_before) : "";
  add_line(report, fmt::format("{} {}: {}{}", workload.kind, workload.name, counted(workload.pods_after, "pod"), now));
  for (const PodsForecast& prospect : workload.prospects) {
    add_line(report, "  " + prospect_text(prospect));
    for (const Refusal& refusal : prospect.refusals) {
      add_line(report, fmt::format("    {}: {}", refusal.group.value, refusal.detail));
    }
  }
  for (const std::string& note : workload.notes) add_line(report, "  Note: " + note);
}

std::string group_text(const GroupForecast& group) {
  const std::string& id = group.group.value;
  const int anyway = group.size + group.due_anyway;
  if (group.added == 0) return fmt::format("{} is due to grow from {} to {} anyway.", id, group.size, anyway);
  if (group.added < 0) {
    return fmt::format("{} is due to grow from {} to {}, and would need {} fewer.", id, group.size, anyway,
                       -group.added);
  }
  const std::string besides = group.due_anyway > 0 ? fmt::format(", besides {} due anyway", group.due_anyway) : "";
  const std::string cost = group.monthly ? fmt::format(" That adds {:.2f} a month.", *group.monthly) : "";
  return fmt::format("{} would grow by {}{}: from {} to {}.{}", id, group.added, besides, group.size,
                     anyway + group.added, cost);
}

}  // namespace

std::string forecast_text(const Forecast& forecast) {
  std::string report;
  for (const WorkloadForecast& workload : forecast.workloads) add_workload(report, workload);
  report += "\n";
  if (std::ranges::none_of(forecast.groups, [](const GroupForecast& group) { return group.added > 0; })) {
    add_line(report, "No group would grow because of this.");
  }
  for (const GroupForecast& group : forecast.groups) add_line(report, group_text(group));
  report += cost_table(forecast.costs);
  if (!forecast.skipped.empty()) add_line(report, "Skipped: " + join(forecast.skipped, ", "));
  for (const std::string& note : forecast.notes) add_line(report, "Note: " + note);
  return report;
}

std::string forecast_json(const Forecast& forecast) { return versioned_json(forecast); }

}  // namespace nodetide::plan
