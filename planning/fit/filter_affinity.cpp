#include "planning/fit/filter_affinity.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "planning/fit/filter_node.hpp"
#include "planning/fit/filter_text.hpp"

namespace nodetide::filters {
namespace {

bool share_domain(const Node& left, const Node& right, const std::string& key) {
  const std::string* ours = left.labels.find(key);
  const std::string* theirs = right.labels.find(key);
  return ours != nullptr && theirs != nullptr && *ours == *theirs;
}

// A preempted expendable pod is ignored on its own node, but still counts in wider domains.
int pods_felt(PodCount count, const std::string& key) {
  return count.all + (key == hostname_label ? 0 : count.yielding);
}

}  // namespace

void AffinityFilter::Domains::add(const Node& node, int change) {
  const std::string* domain = node.labels.find(key);
  if (domain == nullptr) return;
  const int count = pods[*domain] += change;
  if (count == 0) pods.erase(*domain);
}

int AffinityFilter::Domains::pods_near(const Node& node) const {
  const std::string* domain = node.labels.find(key);
  const auto found = domain != nullptr ? pods.find(*domain) : pods.end();
  return found != pods.end() ? found->second : 0;
}

AffinityFilter::AffinityFilter(const Cluster& cluster, const PodShape& shape)
    : cluster_(&cluster), shape_(&shape), attracts_itself_(attracted_to(shape)) {
  count_wanted();
  count_avoided();
  count_barred();
}

bool AffinityFilter::selects(const AffinityTerm& term, const PodShape& owner, const PodShape& other) const {
  if (!term.selector || !term.selector->matches(other.labels)) return false;
  if (std::ranges::find(term.namespaces, other.namespace_name) != term.namespaces.end()) return true;
  if (term.namespace_selector)
    return term.namespace_selector->matches(cluster_->labels_of_namespace(other.namespace_name));
  return term.namespaces.empty() && owner.namespace_name == other.namespace_name;
}

// A pod counts towards affinity only if it satisfies every term at once.
bool AffinityFilter::attracted_to(const PodShape& other) const {
  return std::ranges::all_of(shape_->affinity, [&](const AffinityTerm& term) { return selects(term, *shape_, other); });
}

AffinityFilter::Domains& AffinityFilter::barred_by(const std::string& key) {
  const auto known = std::ranges::find(barred_, key, &Domains::key);
  return known != barred_.end() ? *known : barred_.emplace_back(Domains{key});
}

void AffinityFilter::count_wanted() {
  if (shape_->affinity.empty()) return;
  for (const AffinityTerm& term : shape_->affinity) wanted_.push_back({term.topology_key});
  bool outranks_company = false;
  for (const PodShape* other : cluster_->pod_index().matching(shape_->affinity.front().selector)) {
    if (!attracted_to(*other)) continue;
    outranks_company = outranks_company || other->priority < shape_->priority;
    cluster_->pod_index().for_each_holder(*other, [&](const Node& node, PodCount count) {
      for (Domains& domains : wanted_) domains.add(node, pods_felt(count, domains.key));
    });
  }
  if (outranks_company) count_yielded();
}

void AffinityFilter::count_yielded() {
  const auto avoids = [&](const PodShape& owner, const PodShape& other) {
    return std::ranges::any_of(owner.anti_affinity,
                               [&](const AffinityTerm& term) { return selects(term, owner, other); });
  };
  for (const PodShape* other : cluster_->pod_index().matching(LabelSelector{})) {
    if (other->priority >= shape_->priority) continue;
    cluster_->pod_index().for_each_holder(*other, [&](const Node& node, PodCount count) {
      if (count.yielding == 0) return;
      Yielded& yielded = yielded_[node.name];
      for (int pods = 0; pods < count.yielding; ++pods) yielded.requests += other->requests;
      if (attracted_to(*other)) yielded.company += count.yielding;
      yielded.conflicts =
          yielded.conflicts || share_a_port(*shape_, *other) || avoids(*shape_, *other) || avoids(*other, *shape_);
    });
  }
}

void AffinityFilter::count_avoided() {
  for (const AffinityTerm& term : shape_->anti_affinity) {
    Domains& domains = avoided_.emplace_back(Domains{term.topology_key});
    for (const PodShape* other : cluster_->pod_index().matching(term.selector)) {
      if (!selects(term, *shape_, *other)) continue;
      cluster_->pod_index().for_each_holder(
          *other, [&](const Node& node, PodCount count) { domains.add(node, pods_felt(count, term.topology_key)); });
    }
  }
}

void AffinityFilter::count_barred() {
  for (const PodShape* other : cluster_->pod_index().repelling(shape_->labels)) {
    for (const AffinityTerm& term : other->anti_affinity) {
      if (!selects(term, *other, *shape_)) continue;
      Domains& domains = barred_by(term.topology_key);
      cluster_->pod_index().for_each_holder(
          *other, [&](const Node& node, PodCount count) { domains.add(node, pods_felt(count, term.topology_key)); });
    }
  }
}

void AffinityFilter::count_pods(const Node& node, const PodShape& other, int change) {
  if (attracted_to(other)) {
    for (Domains& domains : wanted_) domains.add(node, change);
  }
  for (std::size_t index = 0; index < avoided_.size(); ++index) {
    if (selects(shape_->anti_affinity[index], *shape_, other)) avoided_[index].add(node, change);
  }
  for (const AffinityTerm& term : other.anti_affinity) {
    if (selects(term, other, *shape_)) barred_by(term.topology_key).add(node, change);
  }
}

bool AffinityFilter::is_first() const {
  return attracts_itself_ && std::ranges::all_of(wanted_, [](const Domains& each) { return each.pods.empty(); });
}

const AffinityTerm* AffinityFilter::unmet_affinity(const Node& node) const {
  const bool first = is_first();
  for (std::size_t index = 0; index < wanted_.size(); ++index) {
    const bool met = first ? node.labels.contains(wanted_[index].key) : wanted_[index].occupied(node);
    if (!met) return &shape_->affinity[index];
  }
  return nullptr;
}

const AffinityTerm* AffinityFilter::unmet_anti_affinity(const Node& node) const {
  for (std::size_t index = 0; index < avoided_.size(); ++index) {
    if (avoided_[index].occupied(node)) return &shape_->anti_affinity[index];
  }
  return nullptr;
}

// The scheduler preempts on a node only if the pod would fit there with every pod of a lower priority gone.
bool AffinityFilter::preempts_its_company(const NodeState& node) const {
  const auto found = yielded_.find(node.node->name);
  if (found == yielded_.end() || is_first()) return false;
  const Yielded& yielded = found->second;
  NodeState unyielding{.node = node.node, .requested = node.requested};
  unyielding.requested += yielded.requests;
  if (!yielded.conflicts && room_for(shape_->requests, unyielding) > 0) return false;
  const auto outranked = static_cast<int>(std::ranges::count_if(node.pods, [&](const Shared<Pod>& pod) {
    return pod->shape->priority < shape_->priority && attracted_to(*pod->shape);
  }));
  return std::ranges::any_of(wanted_, [&](const Domains& domains) {
    return domains.pods_near(*node.node) <= pods_felt({.all = outranked, .yielding = yielded.company}, domains.key);
  });
}

std::optional<Rule> AffinityFilter::check(const NodeState& state) const {
  const Node& node = *state.node;
  if (unmet_affinity(node) != nullptr || preempts_its_company(state)) return Rule::Affinity;
  if (unmet_anti_affinity(node) != nullptr) return Rule::AntiAffinity;
  if (std::ranges::any_of(barred_, [&](const Domains& each) { return each.occupied(node); })) {
    return Rule::ExistingAntiAffinity;
  }
  return std::nullopt;
}

// The counts keep no names, so this searches: on the node itself first, where the pod usually is.
std::string AffinityFilter::name_repelling_pod(const NodeState& node) const {
  const auto search = [&](const NodeState& holder) -> std::string {
    for (const Shared<Pod>& pod : holder.pods) {
      for (const AffinityTerm& term : pod->shape->anti_affinity) {
        if (!selects(term, *pod->shape, *shape_) || !share_domain(*node.node, *holder.node, term.topology_key))
          continue;
        return fmt::format("{} keeps pods with {} out of {}", pod->id().text(), describe(term.selector),
                           describe_label(*node.node, term.topology_key));
      }
    }
    return {};
  };
  std::string found = search(node);
  for (auto at = cluster_->nodes().begin(); found.empty() && at != cluster_->nodes().end(); ++at) {
    if (at->second->node) found = search(*at->second);
  }
  return found.empty() ? "an expendable pod on another node keeps it out" : found;
}

std::optional<Rejection> AffinityFilter::explain(const NodeState& node) const {
  if (const AffinityTerm* term = unmet_affinity(*node.node)) {
    const bool labelled = node.node->labels.contains(term->topology_key);
    return Rejection{Rule::Affinity, "node(s) didn't match pod affinity rules",
                     fmt::format("needs a pod with {} nearby, {} {}", describe(term->selector),
                                 labelled ? "and none that meets all its terms is in" : "the node has",
                                 describe_label(*node.node, term->topology_key))};
  }
  if (preempts_its_company(node)) {
    return Rejection{Rule::Affinity, "node(s) didn't match pod affinity rules",
                     "needs room that only preemption would make, and the pods that it seeks have a lower priority"};
  }
  if (const AffinityTerm* term = unmet_anti_affinity(*node.node)) {
    return Rejection{Rule::AntiAffinity, "node(s) didn't match pod anti-affinity rules",
                     fmt::format("avoids pods with {}, and one is in {}", describe(term->selector),
                                 describe_label(*node.node, term->topology_key))};
  }
  if (!check(node)) return std::nullopt;
  return Rejection{Rule::ExistingAntiAffinity, "node(s) didn't satisfy existing pods anti-affinity rules",
                   name_repelling_pod(node)};
}

}  // namespace nodetide::filters
