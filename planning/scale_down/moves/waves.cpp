#include "planning/scale_down/moves/waves.hpp"

#include <algorithm>
#include <map>

namespace nodetide {
namespace {

// How long the next wave waits for an evicted pod's replacement to be bound.
constexpr Duration binding_patience = 5s;
// How long it waits for a wave that has stopped losing pods.
constexpr Duration wave_patience = 2min;

void advance_wave(Move& move, std::span<const Inspection> nodes, bool settling, Time now) {
  std::size_t in_wave = 0;
  std::optional<std::int64_t> next;
  for (const Inspection& node : nodes) {
    for (const Shared<Pod>& pod : node.need_places) {
      const std::int64_t rank = eviction_rank(*pod->shape);
      if (move.wave && rank >= *move.wave) {
        ++in_wave;
      } else {
        next = std::max(next.value_or(rank), rank);
      }
    }
  }
  if (std::exchange(move.wave_pods, in_wave) > in_wave) move.progressed = now;
  if (!next || settling || (in_wave > 0 && now < move.progressed + wave_patience)) return;
  move.wave = next;
  move.progressed = now;
}

// Keeps three quarters of each workload ready, as a rolling update does by default.
class WorkloadPace {
 public:
  WorkloadPace(const Snapshot& snapshot, Time now) : replicas_(snapshot.replicas), now_(now) {}

  void count_as_leaving(const Pod& pod) {
    if (const std::optional<WorkloadId> workload = workload_id(*pod.shape); workload && is_serving(pod))
      ++leaving_[*workload];
  }

  bool allows(const Pod& pod) {
    const std::optional<WorkloadId> workload = workload_id(*pod.shape);
    if (!workload || !is_serving(pod)) return true;
    int stopping = 0;
    int starting = 0;
    for (const Pod* other : replicas_.unready_of(*workload)) {
      if (now_ - other->deleted.value_or(other->created) < replica_patience) ++(other->deleted ? stopping : starting);
    }
    // A pod that moves shows as both for a while.
    const int down = std::max(stopping, starting);
    return down + leaving_[*workload] < std::max(1, (replicas_.ready_of(*workload) + down) / 4);
  }

 private:
  const Replicas& replicas_;
  Time now_;
  std::map<WorkloadId, int> leaving_;
};

// Clears or holds the pods of one move, after those of the moves before it.
class WaveRelease {
 public:
  WaveRelease(const Move& move, const ReviewContext& context)
      : move_(move), context_(context), pace_(context.snapshot, context.now), budgets_(context.snapshot) {
    for (const Evictee& evictee : context.evictees) count(*evictee.removal, evictee.pod);
  }

  void judge(const Inspection& node, const Shared<Pod>& pod, bool cleared) {
    const bool in_wave = move_.wave && eviction_rank(*pod->shape) >= *move_.wave;
    const bool has_place = std::ranges::count(node.need_places, pod->uid, [](const auto& p) { return p->uid; }) == 0;
    // The nodes would compete for what a budget allows, and all but one would run out of time.
    const bool affordable = !budgets_.shortage(eviction_of(*node.removal, pod));
    const bool goes = cleared || has_place || (in_wave && affordable && pace_.allows(*pod));
    if (goes) {
      count(*node.removal, pod);
      context_.evictees.push_back({node.removal, node.position, pod});
    }
    if (!goes || !affordable) context_.commitments.removal_check[node.position].second.held.push_back(pod->uid);
  }

 private:
  static Drain eviction_of(const Removal& removal, const Shared<Pod>& pod) {
    return std::ranges::count(removal.surged, pod->uid) > 0 ? Drain{} : Drain{.moving = {pod}};
  }

  void count(const Removal& removal, const Shared<Pod>& pod) {
    pace_.count_as_leaving(*pod);
    budgets_.spend(eviction_of(removal, pod));
  }

  const Move& move_;
  const ReviewContext& context_;
  WorkloadPace pace_;
  DisruptionBudgetLedger budgets_;
};

}  // namespace

bool is_settling(const Move& move, const std::vector<Removal>& removals, const Snapshot& snapshot, Time now) {
  return std::ranges::any_of(removals, [&](const Removal& removal) {
    if (!removal.is_part_of(move.intent.id)) return false;
    const NodeState* node = snapshot.cluster.find(removal.node);
    return std::ranges::any_of(removal.reservations, [&](const Reservation& reservation) {
      const Pod& pod = *reservation.pod;
      const Time* released = removal.released.find(pod.uid);
      const int* population = removal.population.find(pod.shape->digest);
      return released != nullptr && population != nullptr && now < *released + binding_patience &&
             !is_still_on(node, pod) && std::ranges::count(removal.surged, pod.uid) == 0 &&
             snapshot.cluster.placed(pod.shape->digest) < *population;
    });
  });
}

void release_waves(Move& move, std::span<const Inspection> nodes, bool settling, const ReviewContext& context) {
  advance_wave(move, nodes, settling, context.now);
  WaveRelease release(move, context);
  // A pod that has been cleared may be gone at any moment, so it counts before the others.
  for (const bool cleared : {true, false}) {
    for (const Inspection& node : nodes) {
      for (const Shared<Pod>& pod : node.drain.moving) {
        if (node.removal->released.contains(pod->uid) == cleared) release.judge(node, pod, cleared);
      }
    }
  }
}

}  // namespace nodetide
