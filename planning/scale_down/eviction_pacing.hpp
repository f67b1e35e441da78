#pragma once

#include <vector>

#include "planning/scale_down/removal.hpp"

// Applies the `ReplicaGuard` to all drains at once, so that no two take a workload's last replicas in the same instant.
namespace nodetide {

// A pod that a removal under way has yet to evict.
struct Evictee {
  Removal* removal = nullptr;
  // The position of its removal's entry in `Commitments::removal_check`.
  std::size_t removal_check = 0;
  Shared<Pod> pod;
};

// For a removal that has ended or is being undone: the pods that it may yet evict count as moving.
void count_evictions_in_flight(const Removal& removal, Commitments& commitments, const Snapshot& snapshot);

// Either clears each pod for eviction, or lists it as held.
void pace_evictions(std::vector<Evictee> evictees, Commitments& commitments, const Settings& settings, Time now);

}  // namespace nodetide
