#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "planning/fit.hpp"

namespace nodetide::filters {

// Hard topology spread for one shape.
class SpreadFilter {
 public:
  SpreadFilter(const Cluster& cluster, const PodShape& shape);

  [[nodiscard]] bool idle() const { return tables_.empty(); }
  [[nodiscard]] bool accepts(const Node& node) const { return violated(node) == nullptr; }
  [[nodiscard]] std::optional<Rejection> explain(const Node& node) const;

  // `change` is 1 or -1. A node is counted before its pods, and taken away after them.
  void count_node(const Node& node, int change);
  void count_pod(const Node& node, const Pod& pod, int change);

 private:
  struct Domain {
    int nodes = 0;
    int pods = 0;
  };
  struct Table {
    const SpreadConstraint* constraint = nullptr;
    // 1 if the pod matches its own selector.
    int self = 0;
    std::unordered_map<std::string, Domain> domains;
    // How many domains hold each number of pods, so that the first key is the minimum.
    FlatMap<int, int> histogram;

    [[nodiscard]] int pods_in(const std::string& domain) const;
    [[nodiscard]] bool lacks_domains() const { return std::ssize(domains) < constraint->min_domains; }
    [[nodiscard]] int minimum() const { return lacks_domains() || histogram.empty() ? 0 : histogram.begin()->first; }
    void tally(int pods, int change);
    void add_pods(const std::string& domain, int pods);
  };

  // Null unless the node takes part in this constraint.
  [[nodiscard]] const std::string* eligible_domain(const Table& table, const Node& node) const;
  [[nodiscard]] bool counts(const Table& table, const PodShape& other) const;
  [[nodiscard]] const Table* violated(const Node& node) const;

  const PodShape* shape_;
  std::vector<Table> tables_;
};

}  // namespace nodetide::filters
