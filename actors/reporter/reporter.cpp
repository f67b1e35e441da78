#include "actors/reporter/reporter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/node_group/saved_memory.hpp"
#include "actors/reporter/kubernetes_events.hpp"
#include "actors/reporter/overview.hpp"
#include "messages/codec/digest.hpp"

namespace nodetide {
namespace {

constexpr Duration publish_interval = 500ms;
// The status is rewritten this soon after a change, and at least this often, since alerts watch its age.
constexpr Duration status_interval = 1s;
constexpr Duration status_refresh = 30s;
constexpr Duration event_silence = 5min;
// For each refusal. Events for ten thousand like pods would only load the API server.
constexpr std::size_t most_pods_told = 100;
constexpr std::size_t most_events_held = 32;
// A ConfigMap holds 1 MiB, and the memories must not be lost to a long status.
constexpr std::size_t largest_status_bytes = 1'000'000;

bool is_refusal(Cause cause) {
  return cause == Cause::NoGroupHelps || cause == Cause::NoNodeCanHelp || cause == Cause::NotUnderstood ||
         cause == Cause::NoReadyNode || cause == Cause::NeverScheduled;
}

}  // namespace

void Reporter::handle(ReporterMessage message, Step& step) {
  message.visit(
      [](const Wake&) {}, [&](const Decision& decision) { announce(decision, step); },
      [&](const Notice& notice) { take(notice, step); }, [&](const CommandResult& result) { take(result, step); },
      [&](const SnapshotOffer& offer) {
        changed = changed || !snapshot || offer.snapshot->revisions.has_news_since(snapshot->revisions);
        snapshot = offer.snapshot;
        holding = true;
      },
      [&](const GrowthReport& report) {
        growth = report;
        planned_growth = step.now;
        changed = true;
        tell_refusals(step);
      },
      [&](const ShrinkReport& report) {
        shrink = report;
        planned_shrink = step.now;
        changed = true;
      },
      [&](const Restarted& restarted) {
        if (restarted.actor.role == Role::Cluster) snapshot = {};
        announce(
            {.time = step.now,
             .act = Act::RestartActor,
             .reason = {Cause::ActorCrashed, fmt::format("{} crashed: {}", restarted.actor.text(), restarted.error)}},
            step);
      });

  if (!refused.empty() && step.reached(refusals_told_at + event_silence)) tell_refusals(step);
  if (!snapshot) return;
  for (WriteEvent& event : std::exchange(held, {})) write_event(std::move(event), step);
  if (lapses && step.reached(*lapses)) changed = true;
  if (changed && step.reached(published_at + publish_interval)) publish(step);
  if (published && step.settings.report.write_status && !step.settings.dry_run) write_status(step);
  // A short pause coalesces churn, and still lets a group's memory be saved promptly.
  if (holding && (!changed || step.reached(taken_at + 100ms))) {
    holding = false;
    taken_at = step.now;
    step.send(cluster_address(), SnapshotTaken{});
  }
}

void Reporter::announce(Decision decision, Step& step) {
  for (WriteEvent& event : events_for(decision, snapshot ? *snapshot : Snapshot{}, step.settings))
    write_event(std::move(event), step);
  step.command(Announce{std::move(decision)});
}

void Reporter::write_event(WriteEvent event, Step& step) {
  if (step.settings.dry_run) return;
  if (step.self.epoch.empty()) {
    if (held.size() == most_events_held) held.erase(held.begin());
    held.push_back(std::move(event));
    return;
  }
  if (!step.settings.report.repeat_events) {
    // Everything said of the status ConfigMap is about something else, so there the message counts too.
    const Digest likeness =
        digest_of(event.object, event.uid, event.reason, event.kind == "ConfigMap" ? event.message : "");
    Time& until = muted[likeness];
    if (step.now < until) return;
    until = step.now + event_silence;
  }
  step.command(std::move(event));
}

void Reporter::take(const Notice& notice, Step& step) {
  announce(
      {.time = step.now, .act = Act::Warn, .group = notice.group, .reason = {Cause::BadConfiguration, notice.text}},
      step);
  if (!notice.kind.empty())
    write_event({notice.kind, notice.object, {}, true, notice.event_reason, notice.text, step.now}, step);
}

void Reporter::take(const CommandResult& result, Step& step) {
  if (result.command != status_write) return;
  status_write.reset();
  const bool failing = result.outcome != Outcome::Done;
  if (failing) saved = {};
  if (!std::exchange(status_failing, failing) && failing) {
    announce({.time = step.now,
              .act = Act::Warn,
              .reason = {Cause::CallFailed,
                         fmt::format("ConfigMap {} cannot be written, so cooldowns would not survive a restart: {}",
                                     step.settings.report.status.text(), result.reason.detail)}},
             step);
  }
}

void Reporter::tell_refusals(Step& step) {
  refusals_told_at = step.now;
  std::map<Digest, std::string> current;
  for (const PodVerdict& verdict : *growth.verdicts) {
    if (!is_refusal(verdict.reason.cause)) continue;
    const auto count = static_cast<std::ptrdiff_t>(std::min(verdict.pods.size(), most_pods_told));
    const std::vector<PodRef> pods(verdict.pods.begin(), verdict.pods.begin() + count);
    for (const PodRef& pod : pods) write_event(not_triggered_event(pod, verdict.reason, step.now), step);
    const auto before = refused.find(verdict.shape);
    current[verdict.shape] = verdict.reason.detail;
    if (before != refused.end() && before->second == verdict.reason.detail) continue;
    announce({.time = step.now, .act = Act::RefuseGrowth, .pods = pods, .reason = verdict.reason}, step);
    for (const Cause limit : {Cause::ClusterLimit, Cause::FleetLimit}) {
      const auto limited = std::ranges::find(verdict.refusals, limit, [](const auto& r) { return r.reason.cause; });
      if (limited != verdict.refusals.end())
        announce({.time = step.now, .act = Act::Warn, .reason = limited->reason}, step);
    }
  }
  refused = std::move(current);
}

void Reporter::publish(Step& step) {
  changed = false;
  published_at = step.now;
  Overview overview = make_overview(*snapshot, growth, shrink, step.settings, step.now);
  lapses.reset();
  for (const GroupSummary& group : overview.groups) {
    if (group.backoff) keep_earliest(lapses, group.backoff->until);
    if (group.cooldown) keep_earliest(lapses, group.cooldown->until);
  }
  step.wake_at(lapses);
  overview.time = step.now;
  overview.planned_growth = planned_growth;
  overview.planned_shrink = planned_shrink;
  status_changed = status_changed || !published || published->groups != overview.groups ||
                   published->counts != overview.counts || published->removal_hold != overview.removal_hold;
  published = share(std::move(overview));
  step.command(Publish{published});
}

void Reporter::write_status(Step& step) {
  if (status_write && !step.reached(status_write->issued + result_patience)) return;
  if (snapshot->revisions.structure != digested) {
    Digester digester;
    for (const auto& [group, status] : snapshot->statuses) digester.add(status->memory);
    memories = digester.result();
    digested = snapshot->revisions.structure;
  }
  Duration pause = status_changed ? status_interval : status_refresh;
  if (memories != saved) pause = status_failing ? 5s : 0s;
  if (!step.reached(status_at + pause)) return;

  std::erase_if(muted, [&](const auto& entry) { return step.now >= entry.second; });
  WriteStatus write{.last_updated = go_time(step.now)};
  std::size_t bytes = 0;
  for (const auto& [group, status] : snapshot->statuses) {
    if (!status->memory.group.empty())
      bytes += (write.data[memory_key(group)] = save_memory(status->memory)).size() + 256;
  }
  std::string text = status_text.render(*published, step.now);
  if (bytes + text.size() > largest_status_bytes) text.resize(std::min(text.size(), text.find("nodeGroups:\n")));
  write.data["status"] = std::move(text);
  status_write = step.command(std::move(write));
  status_at = step.now;
  status_changed = false;
  saved = memories;
  step.wake_at(step.now + result_patience);
}

}  // namespace nodetide
