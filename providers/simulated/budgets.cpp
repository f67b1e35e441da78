#include "providers/simulated/budgets.hpp"

#include "support/call.hpp"

namespace nodetide::simulated {
namespace {

bool covers(const DisruptionBudgetSpec& budget, const Pod& pod) {
  return budget.id.namespace_name == pod.shape->namespace_name && budget.selector &&
         budget.selector->matches(pod.shape->labels);
}

}  // namespace

Budgets::Budgets(VirtualClock& virtual_clock, Objects& objects, const Workloads& workloads)
    : objects_(objects), workloads_(workloads), chore_(virtual_clock, 20ms, [this] { publish(); }) {
  objects.listen([this](const Change& change) { observe(change); });
}

void Budgets::apply(DisruptionBudgetSpec spec) {
  Kept& kept = kept_[spec.id];
  kept = {.spec = std::move(spec)};
  for (const Shared<Pod>& pod : objects_.list<Pod>(Source::Pods)) {
    if (covers(kept.spec, *pod)) kept.pods[pod->id()] = pod;
  }
  objects_.put(Source::Budgets, kept.spec.id, share(status_of(kept)));
}

void Budgets::remove(const ObjectName& id) {
  kept_.erase(id);
  objects_.erase(Source::Budgets, id);
}

void Budgets::observe(const Change& change) {
  if (change.source != Source::Pods) return;
  for (auto at = kept_.lower_bound({change.name.namespace_name, ""}); at != kept_.end(); ++at) {
    auto& [id, kept] = *at;
    if (id.namespace_name != change.name.namespace_name) return;
    if (change.after && covers(kept.spec, *change.is<Pod>())) {
      kept.pods[change.name] = std::get<Shared<Pod>>(*change.after);
    } else if (kept.pods.erase(change.name) == 0) {
      continue;
    }
    touched_.insert(id);
    chore_.request();
  }
}

void Budgets::publish() {
  for (const ObjectName& id : std::exchange(touched_, {})) {
    const auto found = kept_.find(id);
    if (found != kept_.end()) objects_.put(Source::Budgets, id, share(status_of(found->second)));
  }
}

DisruptionBudget Budgets::status_of(const Kept& kept) const {
  const DisruptionBudgetSpec& spec = kept.spec;
  DisruptionBudget budget{.id = spec.id, .selector = spec.selector, .always_evict_unready = spec.always_evict_unready};
  std::set<std::string_view> owners;
  for (const auto& [name, pod] : kept.pods) {
    if (pod->ready && !pod->deleted) ++budget.healthy;
    // Only a plain minAvailable counts pods; the other forms go by their controllers' replicas.
    if (!spec.counts_unavailable && !spec.percent) {
      ++budget.expected;
    } else if (owners.insert(pod->shape->owner.name).second) {
      budget.expected += workloads_.replicas_expected(*pod);
    }
  }
  const int amount = spec.percent ? (budget.expected * spec.amount + 99) / 100 : spec.amount;
  budget.desired = spec.counts_unavailable ? std::max(0, budget.expected - amount) : amount;
  budget.allowed = budget.expected > 0 ? std::max(0, budget.healthy - budget.desired) : 0;
  return budget;
}

void Budgets::require_evictable(const Eviction& eviction) const {
  const Shared<Pod> pod = objects_.pod(eviction.pod.id);
  if (!pod) throw CallError(CallFailure::NotFound, "the pod is gone");
  if (pod->uid != eviction.pod.uid) throw CallError(CallFailure::Conflict, "another pod has taken its name");
  if (!pod->started || pod->deleted) return;
  std::vector<DisruptionBudget> budgets;
  for (const auto& [id, kept] : kept_) {
    if (kept.pods.contains(eviction.pod.id)) budgets.push_back(status_of(kept));
  }
  if (budgets.empty()) return;
  if (budgets.size() > 1) throw CallError(CallFailure::Uncertain, "the pod has more than one disruption budget");
  const DisruptionBudget& budget = budgets.front();
  const bool harmless =
      !pod->ready && (budget.always_evict_unready || (budget.desired > 0 && budget.healthy >= budget.desired));
  if (harmless || budget.allowed > 0) return;
  throw CallError(CallFailure::Throttled, "disruption budget " + budget.id.text() + " allows no eviction");
}

}  // namespace nodetide::simulated
