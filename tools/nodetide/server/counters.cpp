#include "tools/nodetide/server/counters.hpp"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/summary.h>

#include <algorithm>

#include "tools/nodetide/explain/phrases.hpp"

namespace nodetide::server {
namespace {

using Buckets = prometheus::Histogram::BucketBoundaries;
using Tally = prometheus::Family<prometheus::Counter>;
using Spread = prometheus::Family<prometheus::Histogram>;

Buckets latency_buckets() { return {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60}; }

Buckets upstream_buckets() {
  Buckets buckets{0.01};
  while (buckets.size() < 30) buckets.push_back(buckets.back() * 1.5);
  return buckets;
}

// Empty unless the group's nodes have a labelled GPU.
prometheus::Labels gpu_labels(const GroupSummary* group) {
  if (group == nullptr || group->gpu_type.empty() || !group->offers) return {};
  for (const auto& [name, amount] : group->offers->other) {
    if (name.find("gpu") != std::string::npos) return {{"gpu_resource_name", name}, {"gpu_name", group->gpu_type}};
  }
  return {};
}

std::string fleet_limit_in(const Reason& reason) {
  constexpr std::string_view lead = "fleet limit ";
  const std::size_t at = reason.detail.find(lead);
  if (reason.cause != Cause::FleetLimit || at == std::string::npos) return {};
  const std::string rest = reason.detail.substr(at + lead.size());
  return rest.substr(0, rest.find(' '));
}

// The step of upstream's loop that makes the same call, if there is one.
std::string upstream_function(const Action& action) {
  if (const auto* resize = std::get_if<Resize>(&action)) return resize->to > resize->from ? "scaleUp" : "";
  if (std::holds_alternative<RemoveMachines>(action)) return "scaleDown:nodeDeletion";
  return std::holds_alternative<MarkIdle>(action) ? "scaleDown:softTaintUnneeded" : "";
}

}  // namespace

struct Counters::State {
  Tally& tally(const std::string& name, const std::string& help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }
  Spread& spread(const std::string& name, const std::string& help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
  }

  void time_function(const std::string& function, Duration took) {
    const prometheus::Labels labels{{"function", function}};
    const prometheus::Summary::Quantiles quantiles{{0.5, 0.05}, {0.9, 0.01}, {0.99, 0.001}};
    functions.Add(labels, upstream_buckets()).Observe(in_seconds(took));
    function_quantiles.Add(labels, quantiles, 1h).Observe(in_seconds(took));
  }

  // Counts for all nodes, and again if they have GPUs.
  static void add(Tally& all, Tally& with_gpus, const prometheus::Labels& labels, const GroupSummary* group,
                  int amount) {
    all.Add(labels).Increment(amount);
    prometheus::Labels more = gpu_labels(group);
    if (more.empty()) return;
    more.insert(labels.begin(), labels.end());
    with_gpus.Add(more).Increment(amount);
  }

  void count_warning(const Reason& reason) {
    if (reason.cause == Cause::BadConfiguration) errors.Add({{"type", "configurationError"}}).Increment();
    if (const std::string limit = fleet_limit_in(reason); !limit.empty())
      fleet_limited.Add({{"limit", limit}}).Increment();
    if (reason.cause != Cause::ClusterLimit) return;
    if (reason.detail.find("--cores-total") != std::string::npos)
      skipped.Add({{"direction", "up"}, {"reason", "CpuResourceLimit"}}).Increment();
    if (reason.detail.find("--memory-total") != std::string::npos)
      skipped.Add({{"direction", "up"}, {"reason", "MemoryResourceLimit"}}).Increment();
  }

  prometheus::Registry registry;
  Tally& grown = tally("cluster_autoscaler_scaled_up_nodes_total", "Nodes added.");
  Tally& grown_gpus = tally("cluster_autoscaler_scaled_up_gpu_nodes_total", "GPU nodes added.");
  Tally& removed = tally("cluster_autoscaler_scaled_down_nodes_total", "Nodes removed.");
  Tally& removed_gpus = tally("cluster_autoscaler_scaled_down_gpu_nodes_total", "GPU nodes removed.");
  Tally& failed = tally("cluster_autoscaler_failed_scale_ups_total", "Times that a group failed to grow.");
  Tally& failed_gpus = tally("cluster_autoscaler_failed_gpu_scale_ups_total", "Times that a GPU group failed to grow.");
  Tally& evicted = tally("cluster_autoscaler_evicted_pods_total", "Evictions accepted or given up.");
  Tally& given_back =
      tally("cluster_autoscaler_old_unregistered_nodes_removed_count", "Machines removed because they never joined.");
  Tally& errors = tally("cluster_autoscaler_errors_total", "Failed calls, crashed actors and bad settings.");
  Tally& skipped = tally("cluster_autoscaler_skipped_scale_events_count", "Times that a limit held growth back.");
  Tally& fleet_limited = tally("nodetide_fleet_refusals_total", "Times that a fleet limit held growth back.");
  Tally& surged = tally("nodetide_surged_pods_total", "Lone replicas whose successor was started first.");
  Tally& restarts = tally("nodetide_actor_restarts_total", "Actors that crashed and were restarted.");
  Spread& functions = spread("cluster_autoscaler_function_duration_seconds", "Time taken by heartbeats and calls.");
  prometheus::Family<prometheus::Summary>& function_quantiles =
      prometheus::BuildSummary()
          .Name("cluster_autoscaler_function_duration_quantile_seconds")
          .Help("Time taken by heartbeats and calls in the last hour.")
          .Register(registry);
  Spread& lanes = spread("nodetide_lane_seconds", "Time from a command's arrival at its lane to its result.");
  prometheus::Histogram& reaction =
      spread("nodetide_reaction_seconds", "Time from seeing a pod pending to asking for its machine.")
          .Add({}, latency_buckets());
};

Counters::Counters() : state_(std::make_unique<State>()) {
  // Series start at zero, so that the first increase shows in a rate.
  State& state = *state_;
  state.grown.Add({});
  state.given_back.Add({});
  state.surged.Add({});
  for (const char* reason : {"underutilized", "empty", "unready", "consolidated", "expired", "retired"})
    state.removed.Add({{"reason", reason}});
  for (const char* reason : {"cloudProviderError", "apiCallError", "timeout", "ProvisioningFailed"})
    state.failed.Add({{"reason", reason}});
  for (const char* result : {"succeeded", "failed"}) state.evicted.Add({{"eviction_result", result}});
  for (const char* type : {"cloudProviderError", "apiCallError", "internalError", "configurationError"})
    state.errors.Add({{"type", type}});
  for (const char* reason : {"CpuResourceLimit", "MemoryResourceLimit"})
    state.skipped.Add({{"direction", "up"}, {"reason", reason}});
  for (const Role role : {Role::Cluster, Role::ScaleUp, Role::ScaleDown, Role::Group, Role::Actuator, Role::Reporter})
    state.restarts.Add({{"role", std::string(name_of(role))}});
  for (const char* lane : {"nodes", "status", "events"}) state.lanes.Add({{"lane", lane}}, latency_buckets());
  state.functions.Add({{"function", "main"}}, upstream_buckets());
}

Counters::~Counters() = default;

void Counters::count(const Decision& decision, const GroupSummary* group) {
  if (decision.advice) return;
  State& state = *state_;
  const Reason& reason = decision.reason;
  switch (decision.act) {
    case Act::Grow:
      if (decision.reaction) state.reaction.Observe(in_seconds(*decision.reaction));
      break;
    case Act::Grown:
      State::add(state.grown, state.grown_gpus, {}, group, decision.to - decision.from);
      break;
    case Act::RemoveNode:
      State::add(state.removed, state.removed_gpus, {{"reason", removal_label(reason.cause)}}, group, 1);
      break;
    case Act::BackOff:
      State::add(state.failed, state.failed_gpus, {{"reason", failure_label(reason.cause)}}, group, 1);
      break;
    case Act::GivenBack:
      if (reason.cause == Cause::NeverJoined) state.given_back.Add({}).Increment(decision.from - decision.to);
      break;
    case Act::EvictPod:
    case Act::EvictionFailed:
      state.evicted.Add({{"eviction_result", decision.act == Act::EvictPod ? "succeeded" : "failed"}}).Increment();
      break;
    case Act::SurgePod:
      state.surged.Add({}).Increment();
      break;
    case Act::LeaveGroup:
      if (reason.cause == Cause::GroupGone)
        state.lanes.Remove(&state.lanes.Add({{"lane", lane_for(decision.group).text()}}, latency_buckets()));
      break;
    case Act::Warn:
      state.count_warning(reason);
      break;
    case Act::RestartActor:
      state.restarts.Add({{"role", reason.detail.substr(0, reason.detail.find(' '))}}).Increment();
      state.errors.Add({{"type", "internalError"}}).Increment();
      break;
    default:
      break;
  }
}

void Counters::count(const LaneReport& report) {
  const LaneId::Kind kind = report.lane.kind;
  const std::string lane = kind == LaneId::Kind::Node ? "nodes" : report.lane.text();
  state_->lanes.Add({{"lane", lane}}, latency_buckets()).Observe(in_seconds(report.waited + report.ran));
  if (!report.result || report.result->outcome == Outcome::Refused) return;
  if (const std::string function = upstream_function(report.command.action); !function.empty())
    state_->time_function(function, report.ran);
  if (report.result->outcome != Outcome::Done)
    state_->errors.Add({{"type", kind == LaneId::Kind::Group ? "cloudProviderError" : "apiCallError"}}).Increment();
}

void Counters::count_heartbeat(Duration round_trip) { state_->time_function("main", round_trip); }

Families Counters::collect() const { return state_->registry.Collect(); }

void take_note(const Command& command, Time now, Board& board, Counters& counters) {
  if (const auto* announce = std::get_if<Announce>(&command.action)) {
    const Decision& decision = announce->decision;
    board.take(decision);
    counters.count(decision, board.overview ? explain::find_group(*board.overview, decision.group) : nullptr);
  } else if (const auto* publish = std::get_if<Publish>(&command.action)) {
    board.take(publish->overview);
  } else if (const auto* pulse = std::get_if<Pulse>(&command.action)) {
    board.health.take(*pulse, now);
    counters.count_heartbeat(now - pulse->sent);
  }
}

}  // namespace nodetide::server
