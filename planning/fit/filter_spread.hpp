#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "planning/fit/fit.hpp"

namespace nodetide::filters {

// Whether this constraint of `shape` counts pods of the `other` shape.
bool counts_in_spread(const SpreadConstraint& constraint, const PodShape& shape, const PodShape& other);

// Hard topology spread for one shape.
class SpreadFilter {
 public:
  SpreadFilter(Cluster& cluster, const Shared<PodShape>& shape);

  [[nodiscard]] bool accepts(const Node& node) const { return violated(node) == nullptr; }
  [[nodiscard]] std::optional<Rejection> explain(const Node& node) const;

  // After a node has been added to the cluster or taken out of it.
  void count_domains(Cluster& cluster);
  // `change` is 1 or -1.
  void count_pod(const Node& node, const Pod& pod, int change);

 private:
  struct Table {
    SpreadScope scope;
    // 1 if the pod matches its own selector.
    int self = 0;
    int domains = 0;
    // These two leave out the domains that hold no pod.
    std::unordered_map<std::string, int> pods;
    // How many domains hold each number of pods, so that the first key is the least.
    FlatMap<int, int> histogram;

    [[nodiscard]] int pods_in(const std::string& domain) const;
    [[nodiscard]] bool lacks_domains() const { return domains < scope.constraint().min_domains; }
    [[nodiscard]] int minimum() const;
    void tally(int held, int change);
    void add_pods(const Node& node, int count);
  };

  [[nodiscard]] bool counts(const Table& table, const PodShape& other) const;
  [[nodiscard]] const Table* violated(const Node& node) const;

  const PodShape* shape_;
  std::vector<Table> tables_;
};

}  // namespace nodetide::filters
