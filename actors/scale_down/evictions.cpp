#include "actors/scale_down/evictions.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace nodetide {
namespace {

constexpr Duration refusal_pause = 2s;
// An accepted eviction that has had no effect by then is sent again.
constexpr Duration eviction_effect_timeout = 10s;
constexpr Duration kubelet_slack = 30s;
// For a Deployment with a long progress deadline. By default a stuck rollout shows after 10 minutes.
constexpr Duration successor_patience = 15min;

std::size_t band_of(const Pod& pod, const DrainSettings& settings) {
  std::size_t band = 0;
  while (band + 1 < settings.bands.size() && settings.bands[band + 1].priority <= pod.shape->priority) ++band;
  return band;
}

// Without priority bands, DaemonSet pods stay until the other pods have left. nodetide's own pod goes last of all.
std::size_t stage_of(const Pod& pod, const Settings& settings) {
  if (pod.name == settings.own_pod.name && pod.shape->namespace_name == settings.own_pod.namespace_name)
    return settings.drain.bands.size() + 1;
  return pod.shape->daemon && !settings.drain.staged ? 1 : band_of(pod, settings.drain);
}

Duration grace_cap(const Pod& pod, const DrainSettings& settings) {
  const Duration cap = settings.bands[band_of(pod, settings)].grace_cap;
  return cap > 0s ? cap : std::min<Duration>(pod.shape->grace, 24h * 365);
}

}  // namespace

void Evictions::begin(const Removal& removal, const RemovalCheck& removal_check, Step& step) {
  const DrainSettings& settings = step.settings.drain;
  const bool by_default = removal.drains ? settings.evict_daemons_from_occupied : settings.evict_daemons_from_empty;
  for (const Shared<Pod>& pod : removal_check.pods) {
    const PodShape& shape = *pod->shape;
    found.push_back(pod->uid);
    if (shape.daemon && !shape.mirror && !pod->deleted && shape.evict_daemon.value_or(by_default))
      daemons.push_back(pod->uid);
  }
  awaits_daemons = settings.staged && removal.drains;
  progressed = step.now;
}

void Evictions::take_evictions(const CommandResult& result, const Removal& removal, Step& step) {
  for (const Uid& uid : std::exchange(called_for, {})) {
    Progress& progress = pods[uid];
    const auto answer = std::ranges::find(result.evictions, uid, &EvictionResult::pod);
    if (answer == result.evictions.end() || answer->outcome != Outcome::Done) {
      progress.refusal = answer != result.evictions.end() ? answer->detail : result.reason.detail;
      progress.retry_at = step.now + refusal_pause;
      std::erase(daemons, uid);
      continue;
    }
    progress.retry_at = step.now + eviction_effect_timeout;
    progress.refusal = "its eviction was accepted but had no effect";
    if (!progress.accepted) progress.accepted = progressed = step.now;
    if (std::exchange(progress.announced, true)) continue;
    step.decide({.act = Act::EvictPod,
                 .group = removal.group,
                 .node = removal.node,
                 .pods = {{progress.pod, uid}},
                 .reason = removal.reason});
  }
}

void Evictions::take_surge(const CommandResult& result, const Removal& removal, Step& step) {
  const Uid uid = std::exchange(called_for, {}).front();
  Progress& progress = pods[uid];
  Decision decision{.act = Act::SurgePod,
                    .group = removal.group,
                    .node = removal.node,
                    .pods = {{progress.pod, uid}},
                    .reason = removal.reason};
  if (result.outcome == Outcome::Done) {
    progress.surged = progressed = step.now;
    progress.refusal.clear();
  } else if (result.reason.cause == Cause::CannotSurge) {
    progress.cannot_surge = true;
    decision.act = Act::Warn;
    decision.reason = {
        Cause::CannotSurge,
        fmt::format("pod {} is evicted without a successor, since its Deployment cannot be restarted: {}",
                    progress.pod.text(), result.reason.detail)};
  } else {
    progress.refusal = result.reason.detail;
    progress.retry_at = step.now + refusal_pause;
    return;
  }
  step.decide(std::move(decision));
}

std::optional<Reason> Evictions::take(const CommandResult& result, const Removal& removal, Step& step) {
  if (result.command != call) return std::nullopt;
  call.reset();
  if (surging) {
    take_surge(result, removal, step);
  } else {
    take_evictions(result, removal, step);
  }
  // NodeOccupied does not end the drain yet: the unexpected pod will show in the view, and is dealt with then.
  const Cause cause = result.reason.cause;
  const bool transient = result.outcome != Outcome::Refused || cause == Cause::DeadlinePassed ||
                         cause == Cause::NodeOccupied || cause == Cause::CannotSurge;
  return transient ? std::nullopt : std::optional(result.reason);
}

bool Evictions::has_evicted() const {
  return !called_for.empty() ||
         std::ranges::any_of(pods, [](const auto& entry) { return entry.second.announced || entry.second.surged; });
}

bool Evictions::is_outstanding(const Pod& pod, const RemovalCheck& removal_check, Step& step) const {
  const auto progress = pods.find(pod.uid);
  const bool accepted = progress != pods.end() && progress->second.accepted;
  if (pod.shape->daemon) {
    if (std::ranges::find(daemons, pod.uid) == daemons.end()) return false;
    if (!accepted) return true;
    const Time since = progress->second.accepted.value_or(step.now);
    return awaits_daemons && !step.reached(since + grace_cap(pod, step.settings.drain) + kubelet_slack);
  }
  if (holds_node(pod, step.settings.expendable_below, step.now)) {
    step.wake_at(overdue_at(pod));
    return true;
  }
  // A working kubelet gets the whole time to finish an evicted pod. A dead one never will.
  return accepted && removal_check.ready;
}

std::optional<Reason> Evictions::follow(const Pod& pod, const Removal& removal, bool surges, std::vector<Eviction>& due,
                                        Step& step) {
  const DrainSettings& settings = step.settings.drain;
  Progress& progress = pods[pod.uid];
  progress.pod = pod.id();
  const auto give_up = [&](Cause cause, const std::string& why) {
    Reason reason{cause, fmt::format("pod {} {}", progress.pod.text(), why)};
    step.decide({.act = Act::EvictionFailed,
                 .group = removal.group,
                 .node = removal.node,
                 .pods = {{progress.pod, pod.uid}},
                 .reason = reason});
    return reason;
  };
  if (pod.deleted) {
    if (!progress.accepted) progress.accepted = progressed = step.now;
    const Duration allowed = grace_cap(pod, settings) + kubelet_slack;
    if (!step.reached(*progress.accepted + allowed) || pod.shape->daemon) return std::nullopt;
    return give_up(Cause::DrainTimedOut, "has not ended after " + format_duration(allowed));
  }
  if (surges && progress.surged) {
    if (!step.reached(*progress.surged + successor_patience)) return std::nullopt;
    return give_up(Cause::SuccessorNotReady, "has no ready successor after " + format_duration(successor_patience));
  }
  if (call) return std::nullopt;
  if (!progress.refusal.empty() && !pod.shape->daemon &&
      step.reached(std::max(progressed + settings.eviction_time, progress.accepted ? progress.retry_at : Time{}))) {
    return give_up(Cause::EvictionRefused, "could not be evicted: " + progress.refusal);
  }
  if (step.reached(progress.retry_at))
    due.push_back({{progress.pod, pod.uid}, std::min(pod.shape->grace, grace_cap(pod, settings))});
  return std::nullopt;
}

Evictions::Verdict Evictions::advance(const Removal& removal, RemovalId id, const RemovalCheck& removal_check,
                                      Step& step) {
  if (call && step.reached(call->issued + result_timeout)) {
    take(unanswered(*call), removal, step);
  }
  std::vector<const Pod*> outstanding;
  EvictPods command{.node = removal.node, .removal = id};
  for (const Shared<Pod>& pod : removal_check.pods) {
    if (is_outstanding(*pod, removal_check, step)) outstanding.push_back(pod.get());
    if (!pod->shape->daemon) command.known.push_back(pod->uid);
  }
  if (std::exchange(remaining, outstanding.size()) > outstanding.size()) progressed = step.now;
  if (outstanding.empty()) return {.done = !call};

  // A pod that landed despite the taint tolerates it, so evicting it would only bring its replacement back.
  const auto newcomer = std::ranges::find_if(
      outstanding, [&](const Pod* pod) { return !pod->deleted && std::ranges::count(found, pod->uid) == 0; });
  if (newcomer != outstanding.end()) {
    return {.failure =
                Reason{Cause::NodeOccupied, "pod " + (*newcomer)->id().text() + " landed on it during the drain"}};
  }

  const auto stage = [&](const Pod* pod) { return stage_of(*pod, step.settings); };
  const std::size_t current = stage(*std::ranges::min_element(outstanding, {}, stage));
  std::erase_if(outstanding, [&](const Pod* pod) {
    return stage(pod) != current || (!pod->deleted && std::ranges::count(removal_check.held, pod->uid) > 0);
  });
  // Waiting for another replica does not count towards --max-pod-eviction-time.
  if (outstanding.empty()) progressed = step.now;
  for (const Pod* pod : outstanding) {
    const bool surges = std::ranges::count(removal_check.surges, pod->uid, &Surge::pod) > 0;
    if (std::optional<Reason> failure = follow(*pod, removal, surges, command.evictions, step))
      return {.failure = std::move(failure)};
  }
  if (!command.evictions.empty()) send(std::move(command), removal_check, step);
  return {};
}

// A lone replica's surge takes a call of its own, before the evictions.
void Evictions::send(EvictPods command, const RemovalCheck& removal_check, Step& step) {
  step.wake_at(step.now + result_timeout);
  for (const Eviction& eviction : command.evictions) {
    const auto surge = std::ranges::find(removal_check.surges, eviction.pod.uid, &Surge::pod);
    surging = surge != removal_check.surges.end() && !pods[eviction.pod.uid].cannot_surge;
    if (!surging) continue;
    called_for = {eviction.pod.uid};
    call = step.command(SurgePod{command.node, command.removal, eviction.pod, surge->deployment});
    return;
  }
  for (const Eviction& eviction : command.evictions) called_for.push_back(eviction.pod.uid);
  call = step.command(std::move(command));
}

}  // namespace nodetide
