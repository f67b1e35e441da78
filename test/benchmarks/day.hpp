#pragma once

#include <array>
#include <string>
#include <vector>
#include "messages/model/settings.hpp"

namespace nodetide::bench {

// A day of demand in four phases, on a simulated cluster with a group for each of twelve machine types.
struct DayResult {
  // For each phase once it has settled: the hourly price of the nodes, and the floor. That is what the requests would
  // cost if machines could be cut at will.
  std::array<double, 4> prices{};
  std::array<double, 4> floors{};
  int evictions = 0;
  int machines = 0;
  // How often a workload with one replica had none that was ready.
  int outages = 0;
  int undone = 0;

  [[nodiscard]] double bill() const;
  [[nodiscard]] double floor() const;
};

// The seed chooses the workloads.
DayResult play_day(Settings settings, Seed seed, bool timeline = false);

}  // namespace nodetide::bench
