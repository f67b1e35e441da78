#include "tools/nodetide/plan/forecast.hpp"

#include <algorithm>
#include <stdexcept>

#include "actors/runtime/runtime.hpp"
#include "bus/local/local_bus.hpp"
#include "tools/nodetide/plan/admission.hpp"

namespace nodetide::plan {
namespace {

// Virtual time: long enough for every batch to close and be reported, too short for the cluster cache to go stale.
constexpr Duration thinking_time = 5s;
static_assert(thinking_time < heartbeat_patience);

void replay(const Capture& capture, const Limits& limits, EventSink& sink) {
  sink.publish(LimitsGranted{limits});
  for (const auto& [source, table] : capture.objects) {
    // With ReplicaSets, the pods of a rolling Deployment would be delayed beyond `thinking_time`.
    if (source == Source::ReplicaSets) continue;
    for (const auto& [name, object] : table) sink.publish(Observed{source, name, object});
  }
  for (const Source source : all_sources) {
    sink.publish(
        SourceChanged{source, capture.unavailable.contains(source) ? SourceState::Unavailable : SourceState::Live});
  }
  sink.publish(Heartbeat{capture.time});
  sink.publish(Leading{Epoch(1)});
}

Shared<Overview> ask_core(const Capture& capture, const CoreOptions& options, const Limits& limits) {
  Shared<Overview> overview;
  LocalBus bus(LocalBus::unbounded);
  bus.on_command([&](const Command& command) {
    if (const auto* publish = std::get_if<Publish>(&command.action)) overview = publish->overview;
  });
  VirtualCore core(options, bus, capture.time);
  replay(capture, limits, bus);
  while (true) {
    if (core.step()) continue;
    const std::optional<Time> next = core.next_timer();
    if (!next || *next > capture.time + thinking_time) break;
    core.advance_to(*next);
  }
  if (!overview) throw std::runtime_error("the planner gave no answer; this is a fault in nodetide");
  return overview;
}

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
    groups.push_back({group.id, group.target, anyway - group.target, wanted - anyway});
  }
  return groups;
}

}  // namespace

Forecast make_forecast(Capture capture, const Submission& submission, Settings settings, const Limits& limits,
                       Seed seed) {
  settings.dry_run = true;
  settings.scale_down.enabled = false;
  // These only spread a scale-up over time, and only the final size matters here.
  settings.scale_up.new_pod_delay = {};
  settings.scale_up.max_nodes_per_scale_up = 0;
  const CoreOptions options{.settings = std::move(settings), .seed = seed};

  const Shared<Overview> before = ask_core(capture, options, limits);
  const std::vector<Admitted> admitted = admit(submission, capture);
  const Shared<Overview> after = ask_core(capture, options, limits);

  std::map<ObjectName, const PodVerdict*> verdicts;
  for (const PodVerdict& verdict : *after->pods) {
    for (const PodRef& pod : verdict.pods) verdicts[pod.id] = &verdict;
  }
  Forecast forecast{
      .groups = forecast_groups(*before, *after), .skipped = submission.skipped, .notes = std::move(capture.notes)};
  for (const Admitted& workload : admitted) forecast.workloads.push_back(forecast_workload(workload, verdicts));
  return forecast;
}

}  // namespace nodetide::plan
