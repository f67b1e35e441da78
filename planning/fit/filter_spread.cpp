#include "planning/fit/filter_spread.hpp"

#include <fmt/core.h>

#include "messages/model/text.hpp"
#include "planning/fit/filter_text.hpp"

namespace nodetide::filters {

bool counts_in_spread(const SpreadConstraint& constraint, const PodShape& shape, const PodShape& other) {
  const std::optional<LabelSelector>& selector = constraint.selector;
  // Here, unlike everywhere else, the scheduler lets an empty selector match no pod.
  return selector && !selector->requirements.empty() && other.namespace_name == shape.namespace_name &&
         selector->matches(other.labels);
}

int SpreadFilter::Table::pods_in(const std::string& domain) const {
  const auto found = pods.find(domain);
  return found != pods.end() ? found->second : 0;
}

int SpreadFilter::Table::minimum() const {
  return lacks_domains() || histogram.empty() || std::ssize(pods) < domains ? 0 : histogram.begin()->first;
}

void SpreadFilter::Table::tally(int held, int change) {
  if (held == 0) return;
  const int alike = histogram[held] += change;
  if (alike == 0) histogram.erase(held);
}

void SpreadFilter::Table::add_pods(const Node& node, int count) {
  const std::string* domain = scope.domain_of(node);
  if (domain == nullptr) return;
  int& held = pods[*domain];
  tally(held, -1);
  held += count;
  tally(held, 1);
  if (held == 0) pods.erase(*domain);
}

SpreadFilter::SpreadFilter(Cluster& cluster, const Shared<PodShape>& shape) : shape_(shape.get()) {
  for (const SpreadConstraint& constraint : shape->spread) {
    const bool self = constraint.selector && constraint.selector->matches(shape->labels);
    Table& table = tables_.emplace_back(Table{SpreadScope(shape, constraint), self ? 1 : 0});
    for (const PodShape* other : cluster.pod_index().matching(constraint.selector)) {
      if (!counts(table, *other)) continue;
      cluster.pod_index().for_each_holder(*other,
                                          [&](const Node& node, PodCount count) { table.add_pods(node, count.live); });
    }
  }
  count_domains(cluster);
}

bool SpreadFilter::counts(const Table& table, const PodShape& other) const {
  return counts_in_spread(table.scope.constraint(), *shape_, other);
}

void SpreadFilter::count_domains(Cluster& cluster) {
  for (Table& table : tables_) table.domains = cluster.count_domains(table.scope);
}

void SpreadFilter::count_pod(const Node& node, const Pod& pod, int change) {
  if (pod.deleted) return;
  for (Table& table : tables_) {
    if (counts(table, *pod.shape)) table.add_pods(node, change);
  }
}

const SpreadFilter::Table* SpreadFilter::violated(const Node& node) const {
  for (const Table& table : tables_) {
    const SpreadConstraint& constraint = table.scope.constraint();
    const std::string* domain = node.labels.find(constraint.topology_key);
    if (domain == nullptr || table.pods_in(*domain) + table.self - table.minimum() > constraint.max_skew) {
      return &table;
    }
  }
  return nullptr;
}

std::optional<Rejection> SpreadFilter::explain(const Node& node) const {
  const Table* table = violated(node);
  if (table == nullptr) return std::nullopt;
  const std::string summary = "node(s) didn't match pod topology spread constraints";
  const SpreadConstraint& constraint = table->scope.constraint();
  const std::string* domain = node.labels.find(constraint.topology_key);
  if (domain == nullptr) {
    return Rejection{Rule::Spread, summary + " (missing required label)",
                     fmt::format("spreads over {}, a label that the node lacks", constraint.topology_key)};
  }
  const std::string least = table->lacks_domains()
                                ? fmt::format("only {} of minDomains {} exist", table->domains, constraint.min_domains)
                                : fmt::format("the emptiest domain holds {}", table->minimum());
  return Rejection{Rule::Spread, summary,
                   fmt::format("{}={} would hold {} with {}, {}, and maxSkew is {}", constraint.topology_key, *domain,
                               counted(table->pods_in(*domain) + table->self, "pod"), describe(constraint.selector),
                               least, constraint.max_skew)};
}

}  // namespace nodetide::filters
