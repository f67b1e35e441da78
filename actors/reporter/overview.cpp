#include "actors/reporter/overview.hpp"

#include <algorithm>
#include <map>

#include "planning/cost/group_costs.hpp"
#include "planning/devices/needs.hpp"
#include "planning/scale_up/expanders.hpp"
#include "planning/templates/taint_kinds.hpp"

namespace nodetide {
namespace {

GroupSummary summarize_group(const GroupView& view, const Snapshot& snapshot, const Settings& settings, Time now) {
  const Group& group = *view.group;
  const GroupStatus& status = snapshot.status(group.id);
  const int unlisted = expected_machines(view, std::max(group.target, status.asked));
  GroupSummary summary{.id = group.id,
                       .min_size = group.min_size,
                       .max_size = group.max_size,
                       .target = group.target,
                       .arriving = std::max(unlisted, 0) + view.counts.booting + view.counts.starting,
                       .counts = view.counts,
                       .healthy = view.healthy,
                       .cooldown = cooldown_for(view, false, snapshot, settings, now),
                       .scale_up_hold = scale_up_hold(view, status, now),
                       .scale_down_hold = scale_down_blocker(view, status.memory),
                       .price = price_of(view)};
  if (const auto& backoff = status.memory.backoff; backoff && backoff->active(now)) summary.backoff = backoff->reason;
  if (!summary.scale_down_hold) summary.scale_down_hold = summary.cooldown;
  if (view.node_template) {
    Resources offers = view.node_template->node.allocatable;
    for (const Shared<Pod>& pod : view.node_template->pods) offers -= pod->shape->requests;
    if (view.node_template->disk_unknown) offers.storage_bytes = 0;
    for (const Shared<DevicePool>& pool : pools_of(view.node_template->node))
      summary.devices[pool->driver] += static_cast<int>(pool->devices.size());
    offers.other.erase_if([](const auto& offer) { return offer.first.starts_with(class_resource_prefix); });
    summary.offers = std::move(offers);
    summary.learned_from = view.node_template->learned_from;
    if (const std::string* type = view.node_template->node.labels.find(settings.nodes.gpu_label))
      summary.gpu_type = *type;
  }
  return summary;
}

std::vector<ClaimSummary> summarize_claims(const Snapshot& snapshot) {
  constexpr std::size_t most_listed = 1000;
  const auto& claims = snapshot.cluster.device_ledger().claims();
  std::vector<ClaimSummary> summaries;
  if (claims.empty()) return summaries;
  std::map<ObjectName, ObjectName> waiting;
  for (const auto& [id, unbound] : snapshot.unbound) {
    for (ObjectName& claim : device_claims_of(*unbound.pod)) waiting.try_emplace(std::move(claim), id);
  }
  for (const auto& [id, claim] : claims) {
    const auto pod = waiting.find(id);
    if (summaries.size() == most_listed || (pod == waiting.end() && claims.size() > most_listed)) continue;
    ClaimSummary& summary =
        summaries.emplace_back(ClaimSummary{.id = id, .asks = describe(*claim->spec), .problem = claim->problem});
    if (pod != waiting.end()) summary.waiting_pod = pod->second;
    if (!claim->allocation) continue;
    for (const AllocatedDevice& each : claim->allocation->devices)
      summary.devices.push_back(each.driver + "/" + each.pool + "/" + each.device);
  }
  return summaries;
}

std::string taint_type(const Taint& taint, const NodeSettings& settings) {
  switch (classify(taint, settings, {})) {
    case TaintKind::Startup:
      return "startup-taint";
    case TaintKind::Status:
      return "status-taint";
    case TaintKind::Transient:
      return taint.key;
    case TaintKind::Ordinary:
      break;
  }
  return "other";
}

}  // namespace

Overview make_overview(const Snapshot& snapshot, const ScaleUpReport& scale_up, const ScaleDownReport& scale_down,
                       const Settings& settings, Time now) {
  Overview overview{.dry_run = settings.dry_run,
                    .healthy = snapshot.healthy,
                    .scale_up_hold = snapshot.scale_up_hold,
                    .removal_hold = snapshot.removal_hold_at(now),
                    .counts = snapshot.counts,
                    .limits = snapshot.limits,
                    .pods = scale_up.verdicts ? scale_up.verdicts : share(std::vector<PodVerdict>()),
                    .nodes = scale_down.verdicts ? scale_down.verdicts : share(std::vector<NodeVerdict>()),
                    .rejected_config = snapshot.rejected_config,
                    .costs = group_costs(snapshot),
                    .moves = scale_down.moves,
                    .searching = scale_down.searching,
                    .rooms = scale_up.rooms,
                    .claims = summarize_claims(snapshot)};
  for (const auto& [name, state] : snapshot.cluster.nodes()) {
    if (!state->node) continue;
    overview.capacity += state->node->capacity;
    for (const Taint& taint : state->node->taints) ++overview.taints[taint_type(taint, settings.nodes)];
  }
  for (const auto& [id, unbound] : snapshot.unbound) {
    if (unbound.pod->scheduling == Scheduling::Unschedulable)
      ++overview.unschedulable_pods;
    else if (is_pending(*unbound.pod, settings))
      ++overview.unprocessed_pods;
  }
  for (const auto& [id, view] : snapshot.groups) {
    GroupSummary& summary = overview.groups.emplace_back(summarize_group(*view, snapshot, settings, now));
    if (const int* advised = scale_up.advised.find(id)) summary.advised = *advised;
  }
  for (const NodeVerdict& verdict : *overview.nodes) {
    const bool removing = verdict.reason.cause == Cause::BeingRemoved && !(settings.dry_run && verdict.idle_since);
    if (!removing && !verdict.idle_since) continue;
    const auto group = std::ranges::lower_bound(overview.groups, verdict.group, {}, &GroupSummary::id);
    if (group != overview.groups.end() && group->id == verdict.group) ++(removing ? group->removing : group->unneeded);
  }
  return overview;
}

}  // namespace nodetide
