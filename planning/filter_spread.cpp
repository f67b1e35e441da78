#include "planning/filter_spread.hpp"

#include <fmt/core.h>

#include "messages/text.hpp"
#include "planning/filter_node.hpp"
#include "planning/filter_text.hpp"

namespace nodetide::filters {

int SpreadFilter::Table::pods_in(const std::string& domain) const {
  const auto found = domains.find(domain);
  return found != domains.end() ? found->second.pods : 0;
}

void SpreadFilter::Table::tally(int pods, int change) {
  const int domains = histogram[pods] += change;
  if (domains == 0) histogram.erase(pods);
}

void SpreadFilter::Table::add_pods(const std::string& domain, int pods) {
  int& held = domains.at(domain).pods;
  tally(held, -1);
  held += pods;
  tally(held, 1);
}

SpreadFilter::SpreadFilter(const Cluster& cluster, const PodShape& shape) : shape_(&shape) {
  if (shape.spread.empty()) return;
  for (const SpreadConstraint& constraint : shape.spread) {
    tables_.push_back({&constraint, constraint.selector && constraint.selector->matches(shape.labels) ? 1 : 0});
  }
  for (const auto& [name, state] : cluster.nodes()) {
    if (state->node) count_node(*state->node, 1);
  }
  for (Table& table : tables_) {
    for (const PodShape* other : cluster.pod_index().matching(table.constraint->selector)) {
      if (!counts(table, *other)) continue;
      cluster.pod_index().for_each_holder(*other, [&](const Node& node, PodCount count) {
        if (const std::string* domain = eligible_domain(table, node)) table.add_pods(*domain, count.live);
      });
    }
  }
}

const std::string* SpreadFilter::eligible_domain(const Table& table, const Node& node) const {
  const SpreadConstraint& constraint = *table.constraint;
  for (const SpreadConstraint& other : shape_->spread) {
    if (&other != &constraint && !node.labels.contains(other.topology_key)) return nullptr;
  }
  if (constraint.honor_affinity && !matches_node_affinity(*shape_, node)) return nullptr;
  if (constraint.honor_taints && untolerated_taint(*shape_, node) != nullptr) return nullptr;
  return node.labels.find(constraint.topology_key);
}

bool SpreadFilter::counts(const Table& table, const PodShape& other) const {
  const std::optional<LabelSelector>& selector = table.constraint->selector;
  // Here, unlike everywhere else, the scheduler lets an empty selector match no pod.
  return selector && !selector->requirements.empty() && other.space == shape_->space && selector->matches(other.labels);
}

void SpreadFilter::count_node(const Node& node, int change) {
  for (Table& table : tables_) {
    const std::string* name = eligible_domain(table, node);
    if (name == nullptr) continue;
    const auto [domain, added] = table.domains.try_emplace(*name);
    domain->second.nodes += change;
    if (added) table.tally(0, 1);
    if (domain->second.nodes > 0) continue;
    table.tally(domain->second.pods, -1);
    table.domains.erase(domain);
  }
}

void SpreadFilter::count_pod(const Node& node, const Pod& pod, int change) {
  if (pod.deleted) return;
  for (Table& table : tables_) {
    if (!counts(table, *pod.shape)) continue;
    if (const std::string* domain = eligible_domain(table, node)) table.add_pods(*domain, change);
  }
}

const SpreadFilter::Table* SpreadFilter::violated(const Node& node) const {
  for (const Table& table : tables_) {
    const std::string* domain = node.labels.find(table.constraint->topology_key);
    if (domain == nullptr || table.pods_in(*domain) + table.self - table.minimum() > table.constraint->max_skew) {
      return &table;
    }
  }
  return nullptr;
}

std::optional<Rejection> SpreadFilter::explain(const Node& node) const {
  const Table* table = violated(node);
  if (table == nullptr) return std::nullopt;
  const std::string summary = "node(s) didn't match pod topology spread constraints";
  const SpreadConstraint& constraint = *table->constraint;
  const std::string* domain = node.labels.find(constraint.topology_key);
  if (domain == nullptr) {
    return Rejection{Rule::Spread, summary + " (missing required label)",
                     fmt::format("spreads over {}, a label that the node lacks", constraint.topology_key)};
  }
  const std::string least = table->lacks_domains() ? fmt::format("only {} of minDomains {} exist",
                                                                 table->domains.size(), constraint.min_domains)
                                                   : fmt::format("the emptiest domain holds {}", table->minimum());
  return Rejection{Rule::Spread, summary,
                   fmt::format("{}={} would hold {} with {}, {}, and maxSkew is {}", constraint.topology_key, *domain,
                               counted(table->pods_in(*domain) + table->self, "pod"), describe(constraint.selector),
                               least, constraint.max_skew)};
}

}  // namespace nodetide::filters
