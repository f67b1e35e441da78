#include "tools/nodetide/plan/forecast.hpp"

#include <algorithm>

#include "messages/model/money.hpp"
#include "tools/nodetide/plan/admission.hpp"
#include "tools/nodetide/plan/dry_run.hpp"

namespace nodetide::plan {
namespace {

PodsForecast prospect_of(const Pod& pod, const PodVerdict* verdict) {
  if (!pod.node.empty()) return {.fate = Fate::HasNode};
  if (verdict == nullptr) return {.detail = "it exists, and the scheduler has not judged it yet"};
  const Cause cause = verdict->reason.cause;
  if (cause == Cause::AwaitingScheduler || cause == Cause::AwaitingTermination || cause == Cause::Nominated) {
    return {.fate = Fate::FitsToday};
  }
  if (cause == Cause::AwaitingMachine) return {.fate = Fate::NeedsNode, .group = verdict->group};
  if (cause == Cause::WorkBudgetSpent) {
    return {.cause = cause, .detail = "it is beyond what one pass plans, so more growth may follow"};
  }
  PodsForecast pending{.cause = cause, .detail = verdict->reason.detail};
  for (const GroupRefusal& refusal : verdict->refusals) {
    pending.refusals.push_back({refusal.group, refusal.reason.cause, refusal.reason.detail});
  }
  return pending;
}

WorkloadForecast forecast_workload(const Admitted& admitted, const std::map<ObjectName, const PodVerdict*>& verdicts) {
  WorkloadForecast result{.kind = admitted.workload->kind,
                          .name = admitted.workload->id.text(),
                          .pods_before = admitted.pods_before,
                          .pods_after = admitted.pods_after,
                          .notes = admitted.notes};
  if (!admitted.rejection.empty()) {
    result.prospects.push_back({.fate = Fate::Rejected, .pods = admitted.pods_after, .detail = admitted.rejection});
  }
  std::map<std::tuple<Fate, GroupId, std::string>, PodsForecast> alike;
  for (const Shared<Pod>& pod : admitted.pods) {
    const auto verdict = verdicts.find(pod->id());
    const PodsForecast prospect = prospect_of(*pod, verdict != verdicts.end() ? verdict->second : nullptr);
    ++alike.try_emplace({prospect.fate, prospect.group, prospect.detail}, prospect).first->second.pods;
  }
  for (auto& [likeness, prospect] : alike) result.prospects.push_back(std::move(prospect));
  return result;
}

std::vector<GroupForecast> forecast_groups(const Overview& before, const Overview& after) {
  std::vector<GroupForecast> groups;
  for (const GroupSummary& group : after.groups) {
    const auto earlier = std::ranges::find(before.groups, group.id, &GroupSummary::id);
    const int anyway = earlier != before.groups.end() ? earlier->advised.value_or(group.target) : group.target;
    const int wanted = group.advised.value_or(group.target);
    if (anyway == group.target && wanted == group.target) continue;
    GroupForecast& forecast =
        groups.emplace_back(GroupForecast{group.id, group.target, anyway - group.target, wanted - anyway});
    if (group.price) forecast.monthly = amount_of(Price(group.price->value * forecast.added * hours_in_a_month));
  }
  return groups;
}

}  // namespace

Forecast make_forecast(Capture capture, const Submission& submission, Settings settings, const Limits& limits,
                       Seed seed) {
  settings.scale_down.enabled = false;
  // These only spread a scale-up over time, and only the final size matters here.
  settings.scale_up.new_pod_delay = {};
  settings.scale_up.max_nodes_per_scale_up = 0;
  const DryRun run{.settings = std::move(settings), .limits = limits, .seed = seed};
  const auto ask = [&] {
    // With ReplicaSets, the pods of a rolling Deployment would be delayed beyond `thinking_time`.
    auto replica_sets = capture.objects.extract(Source::ReplicaSets);
    Shared<Overview> overview = ask_core(capture, run);
    capture.objects.insert(std::move(replica_sets));
    return overview;
  };

  const Shared<Overview> before = ask();
  const std::vector<Admitted> admitted = admit(submission, capture);
  const Shared<Overview> after = ask();

  std::map<ObjectName, const PodVerdict*> verdicts;
  for (const PodVerdict& verdict : *after->pods) {
    for (const PodRef& pod : verdict.pods) verdicts[pod.id] = &verdict;
  }
  Forecast forecast{
      .groups = forecast_groups(*before, *after), .skipped = submission.skipped, .notes = std::move(capture.notes)};
  for (const Admitted& workload : admitted) forecast.workloads.push_back(forecast_workload(workload, verdicts));
  std::vector<GroupNodes> growth;
  growth.reserve(forecast.groups.size());
  for (const GroupForecast& group : forecast.groups) growth.push_back({group.group, group.due_anyway + group.added});
  forecast.costs = hourly_costs(*before, growth);
  return forecast;
}

}  // namespace nodetide::plan
