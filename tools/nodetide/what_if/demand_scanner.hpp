#pragma once

#include <deque>
#include <unordered_map>

#include "providers/simulated/kubelets.hpp"
#include "tools/nodetide/what_if/playback.hpp"

namespace nodetide::what_if {

// Digests of a pod's identity and of its workload's, so that a long recording needs little memory.
using PodKey = std::uint64_t;
using WorkloadKey = std::uint64_t;
PodKey key_of(const Pod& pod);
WorkloadKey workload_of(const PodShape& shape);

// DaemonSet and static pods follow nodes, and so are no demand. Nor is a pod that is terminating.
bool is_demand(const Pod* pod);

// Facts about a pod that only later parts of the recording reveal.
struct DemandHindsight {
  // The pod that its controller made in its place.
  std::unordered_map<PodKey, PodKey> heirs;
  // For a pod that ran to completion, or whose last replacement did: how long that took, from binding.
  std::unordered_map<PodKey, Duration> run_times;
  // How long the workload's latest pod took to start, and to stop.
  std::unordered_map<WorkloadKey, simulated::PodTimes> pod_times;
};

class DemandScanner {
 public:
  // Follows the playback from its first state on.
  explicit DemandScanner(Playback& playback);
  DemandScanner(const DemandScanner&) = delete;
  DemandScanner& operator=(const DemandScanner&) = delete;

  DemandHindsight finish() { return std::move(hindsight_); }

 private:
  struct Life {
    // The first pod of this piece of demand.
    PodKey founder = 0;
    std::optional<Time> bound;
    std::optional<Time> told_to_stop;
  };
  // A pod has been deleted, and another like it would be its replacement.
  struct Vacancy {
    PodKey pod = 0;
    PodKey founder = 0;
    Time until;
  };

  void arrive(const Pod& pod);
  void change(const Pod& old, const Pod& pod);
  void leave(const Pod& pod);
  void vacate(const Pod& pod, const Life& life, Duration patience);

  Playback& playback_;
  DemandHindsight hindsight_;
  std::unordered_map<PodKey, Life> lives_;
  std::map<Digest, std::deque<Vacancy>> vacancies_;
  Time next_sweep_;
};

// The shape without its ephemeral claims, which are named after one pod and so fit no replacement.
Shared<PodShape> lasting_shape(const Pod& pod);

}  // namespace nodetide::what_if
