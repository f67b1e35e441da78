#include "test/simulation/checker/surge_rules.hpp"

#include <algorithm>

namespace nodetide::checking {
namespace {

// Allowance: two pods may be unable to share a volume, a device or a zone. A successor that tolerates the deletion
// taint may start on the same node, and one that seeks its own kind is tied to where the old pod is. Such a pod may be
// evicted.
bool can_have_a_twin(const PodShape& shape) {
  const auto is_per_host = [](const AffinityTerm& term) { return term.topology_key == hostname_label; };
  const auto allows_two = [](const SpreadConstraint& rule) {
    return rule.topology_key == hostname_label || rule.max_skew > 1;
  };
  const auto may_stay = [](const Toleration& toleration) {
    return toleration.key.empty() || toleration.key == deletion_taint_key;
  };
  const auto is_own = [](const DeviceClaimUse& use) { return use.shared.empty(); };
  const auto seeks_itself = [&](const AffinityTerm& term) {
    return term.selector && term.selector->matches(shape.labels);
  };
  return std::ranges::none_of(shape.affinity, seeks_itself) && shape.claims.empty() &&
         std::ranges::all_of(shape.device_claims, is_own) && shape.disks.empty() &&
         std::ranges::all_of(shape.anti_affinity, is_per_host) && std::ranges::all_of(shape.spread, allows_two) &&
         std::ranges::none_of(shape.tolerations, may_stay);
}

std::string outage_by(const View& view, const PodRef& evicted, const Settings& settings) {
  const Shared<Pod>* found = view.pods.find(evicted.id);
  if (found == nullptr) return "";
  const Pod& pod = **found;
  if (!pod.ready || pod.deleted || !must_stay_or_move(pod, settings)) return "";
  if (!is_lone_and_may_surge(view, pod) || !can_have_a_twin(*pod.shape)) return "";
  if (std::ranges::any_of(siblings_of(view, pod), [](const Shared<Pod>& other) { return other->ready; })) return "";
  return "lone replica " + evicted.id.text() + " was evicted before it had a ready successor";
}

}  // namespace

bool is_lone_and_may_surge(const View& view, const Pod& pod) {
  const Shared<Deployment>* found = view.deployments.find({pod.shape->namespace_name, pod.shape->owner.name});
  if (found == nullptr) return false;
  const Deployment& deployment = **found;
  return deployment.replicas == 1 && !deployment.cannot_surge &&
         (!deployment.rolling || deployment.replaces == pod.uid);
}

std::vector<Shared<Pod>> siblings_of(const View& view, const Pod& pod) {
  std::vector<Shared<Pod>> siblings;
  for (const auto& [name, other] : view.pods) {
    const bool same_owner =
        other->shape->owner == pod.shape->owner && other->shape->namespace_name == pod.shape->namespace_name;
    if (same_owner && other->uid != pod.uid && !other->deleted) siblings.push_back(other);
  }
  return siblings;
}

void SurgeRules::witness(const simulated::Happening& happening) {
  std::visit(Overloaded{[&](const simulated::Issued& issued) { take_command(*issued.command); },
                        [&](const simulated::Taken& taken) {
                          for (const Event& event : taken.events) {
                            if (const auto* result = std::get_if<CommandResult>(&event)) take_result(*result);
                          }
                        },
                        [&](const simulated::Landed& landed) {
                          if (const auto* write = std::get_if<simulated::RestartWrite>(&landed.call))
                            check_restart(*write);
                        },
                        [](const auto&) {}},
             happening);
}

void SurgeRules::take_command(const Command& command) {
  if (const auto* surge = std::get_if<SurgePod>(&command.action)) surges_.emplace_back(command.id, surge->pod.uid);
  const auto* order = std::get_if<EvictPods>(&command.action);
  if (order == nullptr || !context_.settings.drain.surge_before_evict) return;
  for (const Eviction& eviction : order->evictions) {
    // Allowance: where the API server does not let nodetide restart the Deployment, the usual rules apply.
    if (refused_.contains(eviction.pod.uid)) continue;
    context_.judge(11, decision_beats,
                   [&](const View& view) { return outage_by(view, eviction.pod, context_.settings); });
  }
}

void SurgeRules::take_result(const CommandResult& result) {
  for (const auto& [command, pod] : surges_) {
    if (command == result.command && result.reason.cause == Cause::CannotSurge) refused_.insert(pod);
  }
}

void SurgeRules::check_restart(const simulated::RestartWrite& write) {
  const Shared<Deployment> deployment = context_.world.objects.find<Deployment>(Source::Deployments, write.deployment);
  const std::string what = "Deployment " + write.deployment.text() + " was restarted";
  if (!context_.settings.drain.surge_before_evict) context_.violate(11, what + " without --surge-before-evict");
  if (!deployment) return;
  if (deployment->cannot_surge || deployment->replicas != 1)
    context_.violate(11, what + ", which takes down pods that have no successor");
  if (deployment->rolling || deployment->replaces == write.pod) context_.violate(8, what + " again");
}

}  // namespace nodetide::checking
