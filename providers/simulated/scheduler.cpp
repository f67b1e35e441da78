#include "providers/simulated/scheduler.hpp"

#include <algorithm>
#include <tuple>

#include "messages/model/sorting.hpp"
#include "providers/simulated/device_claims.hpp"
#include "providers/simulated/volumes.hpp"

namespace nodetide::simulated {
namespace {

// Like kube-scheduler, it scores a sample of the nodes of a large cluster.
constexpr int nodes_scored = 32;

bool discouraged(const PodShape& shape, const Node& node) {
  return std::ranges::any_of(node.taints, [&](const Taint& taint) {
    return taint.effect == TaintEffect::PreferNoSchedule &&
           std::ranges::none_of(shape.tolerations, [&](const Toleration& t) { return t.tolerates(taint); });
  });
}

std::int64_t fullness(const NodeState& node) {
  const auto percent = [](std::int64_t used, std::int64_t offered) { return offered > 0 ? used * 100 / offered : 0; };
  return percent(node.requested.millicores, node.node->allocatable.millicores) +
         percent(node.requested.memory_bytes, node.node->allocatable.memory_bytes);
}

// Lower is better. LeastAllocated and BalancedAllocation add up to the share of the scarcer resource, and each step of
// the default spread over nodes outweighs that.
std::int64_t default_penalty(const NodeState& node, const PodShape& shape) {
  const auto percent = [&](std::int64_t Resources::* resource) {
    const std::int64_t offered = node.node->allocatable.*resource;
    return offered > 0 ? (node.requested.*resource + shape.requests.*resource) * 100 / offered : 0;
  };
  const auto siblings = std::ranges::count_if(node.pods, [&](const Shared<Pod>& pod) {
    return !pod->deleted && pod->shape->owner == shape.owner && pod->shape->namespace_name == shape.namespace_name;
  });
  const std::int64_t spread = siblings == 0 ? 0 : 200 - 160 / (siblings + 1);
  return spread + std::max(percent(&Resources::millicores), percent(&Resources::memory_bytes));
}

bool outranks(const Pod& pod, const Pod& other) {
  return !other.shape->daemon && other.shape->priority < pod.shape->priority;
}

bool fits_now(Cluster& cluster, const Pod& pod, const NodeName& node) {
  return !Fit(cluster, pod.shape).check(*cluster.find(node));
}

void record_verdict(Objects& objects, const Pod& pod, const std::optional<NodeName>& node, const NodeName& nominee) {
  if (!node && pod.scheduling == Scheduling::Unschedulable && pod.nominated == nominee) return;
  objects.edit_pod(pod.id(), [&](Pod& judged) {
    judged.scheduling = node ? Scheduling::Bound : Scheduling::Unschedulable;
    judged.node = node.value_or(NodeName{});
    judged.nominated = nominee;
  });
}

}  // namespace

Scheduler::Scheduler(VirtualClock& virtual_clock, Objects& objects, Seed seed)
    : virtual_clock_(virtual_clock),
      objects_(objects),
      random_{seed.value},
      chore_(virtual_clock, 10ms, [this] { pass(); }) {
  objects.listen([this](const Change& change) { observe(change); });
}

void Scheduler::withhold(const std::string& scheduler, std::optional<Scheduling> state) {
  withheld_.erase(scheduler);
  if (state) withheld_[scheduler] = *state;
  chore_.request();
}

void Scheduler::observe(const Change& change) {
  if (change.source == Source::Groups || change.source == Source::Budgets || change.source == Source::SavedState)
    return;
  if (change.source == Source::Pods) {
    observe_pod(change);
  } else if (change.source == Source::Nodes && change.after) {
    cluster_.put_node(std::get<Shared<Node>>(*change.after));
  } else if (change.source == Source::Nodes) {
    cluster_.erase_node(NodeName(change.name.name));
  } else if (change.after) {
    cluster_.put(*change.after);
  } else {
    cluster_.erase(change.source, change.name);
  }
  if (!waiting_.empty()) chore_.request();
}

void Scheduler::observe_pod(const Change& change) {
  if (const Pod* old = change.was<Pod>(); old != nullptr && old->node.empty()) {
    waiting_.erase(change.name);
  } else if (old != nullptr) {
    cluster_.remove_pod(old->node, *old);
    if (--priorities_[old->shape->priority] == 0) priorities_.erase(old->shape->priority);
  }
  if (!change.after) return;
  const auto& pod = std::get<Shared<Pod>>(*change.after);
  if (!pod->node.empty()) {
    cluster_.add_pod(pod->node, pod);
    ++priorities_[pod->shape->priority];
  } else if (pod->scheduling != Scheduling::Gated && has_all_claims(*pod)) {
    waiting_[change.name] = pod;
  }
}

std::vector<Shared<Pod>> Scheduler::take_queue() {
  std::vector<Shared<Pod>> queue;
  queue.reserve(waiting_.size());
  for (const auto& [name, pod] : waiting_) queue.push_back(pod);
  std::erase_if(queue, [&](const Shared<Pod>& pod) {
    const auto withheld = withheld_.find(pod->shape->scheduler);
    if (withheld == withheld_.end()) return false;
    objects_.edit_pod(pod->id(), [&](Pod& held) { held.scheduling = withheld->second; });
    return true;
  });
  // A nominated pod goes before its equals, so that they cannot take the room made for it.
  stable_sort_by(queue, [](const Shared<Pod>& pod) {
    return std::tuple(-std::int64_t{pod->shape->priority}, pod->nominated.empty(), pod->created);
  });
  return queue;
}

void Scheduler::pass() {
  // Unlike the cluster, the plan also holds the nominated pods.
  Cluster plan = cluster_;
  std::optional<Fit> fit;
  Digest fitted;
  std::set<Digest> stuck;
  for (const Shared<Pod>& pod : take_queue()) {
    std::optional<NodeName> node;
    std::optional<NodeName> nominated;
    if (!stuck.contains(pod->shape->digest) || !pod->nominated.empty()) {
      if (!fit || fitted != pod->shape->digest) fit.emplace(plan, pod->shape);
      fitted = pod->shape->digest;
      node = choose(plan, *fit, *pod);
      if (!node) nominated = make_room(plan, *pod);
      if (node) allocate_claims(objects_, plan, *pod, *plan.find(*node)->node);
      if (node || nominated) {
        fit->place(node.value_or(nominated.value_or(NodeName{})), pod);
      } else {
        stuck.insert(pod->shape->digest);
      }
    }
    if (node) bind_claims(objects_, plan.storage(), *pod->shape, *plan.find(*node)->node);
    record_verdict(objects_, *pod, node, nominated.value_or(NodeName{}));
  }
}

std::optional<NodeName> Scheduler::choose(const Cluster& plan, const Fit& fit, const Pod& pod) {
  if (const NodeState* promised = plan.find(pod.nominated); promised != nullptr && !fit.check(*promised)) {
    return pod.nominated;
  }
  const NodeState* best = nullptr;
  std::tuple<bool, std::int64_t, std::uint64_t> best_score;
  int scored = 0;
  auto at = plan.nodes().lower_bound(cursor_);
  for (std::size_t left = plan.nodes().size(); left > 0 && scored < nodes_scored; --left, ++at) {
    if (at == plan.nodes().end()) at = plan.nodes().begin();
    const NodeState& node = *at->second;
    if (!node.node || fit.check(node)) continue;
    const std::tuple score(discouraged(*pod.shape, *node.node),
                           like_kube_scheduler_ ? default_penalty(node, *pod.shape) : fullness(node), random_.next());
    if (!std::get<bool>(score)) ++scored;
    if (best != nullptr && best_score < score) continue;
    best = &node;
    best_score = score;
  }
  cursor_ = at == plan.nodes().end() ? NodeName{} : at->first;
  return best != nullptr ? std::optional(best->node->name) : std::nullopt;
}

std::optional<Scheduler::Preemption> Scheduler::victims_on(const Cluster& plan, const NodeState& node, const Pod& pod) {
  std::vector<Shared<Pod>> lower;
  for (const Shared<Pod>& other : node.pods) {
    if (outranks(pod, *other)) lower.push_back(other);
  }
  if (!node.node || lower.empty()) return std::nullopt;
  Preemption preemption{.node = node.node->name};
  Cluster trial = plan;
  // kube-scheduler does not preempt for devices.
  if (device_room(plan, *pod.shape, *node.node, 1) == 0) return std::nullopt;
  for (const Shared<Pod>& other : lower) trial.remove_pod(preemption.node, *other);
  if (!fits_now(trial, pod, preemption.node)) return std::nullopt;
  // Spares as many as it can: those that are not leaving anyway, and of those the most important first.
  stable_sort_by(lower, [](const Shared<Pod>& other) {
    return std::pair(other->deleted.has_value(), -std::int64_t{other->shape->priority});
  });
  for (const Shared<Pod>& other : lower) {
    trial.add_pod(preemption.node, other);
    if (fits_now(trial, pod, preemption.node)) continue;
    trial.remove_pod(preemption.node, *other);
    if (!other->deleted) preemption.victims.push_back(other);
  }
  return preemption;
}

std::optional<NodeName> Scheduler::make_room(const Cluster& plan, const Pod& pod) {
  const bool has_lower = !priorities_.empty() && priorities_.begin()->first < pod.shape->priority;
  if (!pod.shape->may_preempt || !has_lower) return std::nullopt;
  if (const NodeState* promised = plan.find(pod.nominated)) {
    const auto earlier = victims_on(plan, *promised, pod);
    if (earlier && earlier->victims.empty()) return pod.nominated;
  }
  std::optional<Preemption> best;
  for (const auto& [name, node] : plan.nodes()) {
    auto option = victims_on(plan, *node, pod);
    if (option && (!best || option->victims.size() < best->victims.size())) best = std::move(option);
  }
  if (!best) return std::nullopt;
  for (const Shared<Pod>& victim : best->victims)
    objects_.delete_pod(victim->id(), virtual_clock_.now() + victim->shape->grace);
  return best->node;
}

}  // namespace nodetide::simulated
