#pragma once

#include <map>

#include "providers/simulated/world.hpp"

namespace nodetide::simulated {

struct GroupTotals {
  int first = 0;
  int peak = 0;
  int last = 0;
  int added = 0;
  int removed = 0;
  // The sum of its nodes' lifetimes.
  double node_hours = 0;
};

struct Totals {
  // Of the pods that the scheduler bound, the time from creation to binding.
  std::int64_t pods_bound = 0;
  Duration median_wait{};
  Duration p99_wait{};
  Duration longest_wait{};
  std::int64_t pods_pending = 0;
  std::int64_t evictions = 0;
  // In nodes.
  std::map<GroupId, GroupTotals> groups;
};

// Measures a run's cost and its impact on pods, from construction on.
class Tally {
 public:
  explicit Tally(World& world);
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;

  [[nodiscard]] Totals totals() const;

 private:
  void observe(const Change& change);
  void count_node(const NodeName& node, int step);
  [[nodiscard]] Duration wait_at(std::int64_t percentile) const;

  const World& world_;
  Totals totals_;
  std::map<GroupId, Time> counted_until_;
  // Pods by their wait, rounded down to a tenth of a second so that a long run needs little memory.
  std::map<Duration, std::int64_t> waits_;
};

}  // namespace nodetide::simulated
