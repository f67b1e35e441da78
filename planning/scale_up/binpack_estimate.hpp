#pragma once

#include "planning/cluster/demand.hpp"
#include "planning/scale_up/expanders.hpp"

namespace nodetide {

// Packs requests onto identical nodes by arithmetic, about a hundred times faster than placing pods. It knows which
// shapes take a node each, but nothing of zones, volumes or other shapes, so it serves only to compare groups.
class BinpackEstimate {
 public:
  BinpackEstimate(const NodeState& empty, int most_nodes);

  // In packing order. The empty node must pass `check_locally` for the shape, and have devices for `most` of it.
  void add(const Demand& demand, std::int64_t most = Resources::largest_amount);
  // With its nodes, pods and requests.
  [[nodiscard]] const Option& option() const { return option_; }

 private:
  // Nodes that have the same room left.
  struct Run {
    std::int64_t millicores = 0;
    std::int64_t memory_bytes = 0;
    std::int64_t places = 0;
    std::int64_t nodes = 0;
  };

  std::int64_t take(Run& run, const Resources& requests, std::int64_t most_each, std::int64_t pods);

  const NodeState& empty_;
  Run unused_;
  std::vector<Run> runs_;
  Option option_;
};

}  // namespace nodetide
