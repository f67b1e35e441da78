#pragma once

#include <map>
#include <set>
#include <tuple>

#include "test/simulation/checker/check_context.hpp"

namespace nodetide::checking {

// Checks that a workload's last ready replica is not evicted while another replica is being rescheduled.
class ReplicaRules {
 public:
  explicit ReplicaRules(CheckContext& context) : context_(context) {}

  void witness(const simulated::Happening& happening);

 private:
  using WorkloadKey = std::tuple<std::string, OwnerKind, std::string>;

  // A replica whose eviction has been ordered, until that is refused or its replacement is ready.
  struct Move {
    Shared<Pod> pod;
    Time ordered;
    // Its latest eviction command.
    CommandId command;
    bool landed = false;
    // Whoever ordered it has died since.
    bool forgotten = false;
  };

  static WorkloadKey key_of(const PodShape& shape);
  [[nodiscard]] bool is_replica(const Pod& pod) const;
  void take_order(const CommandId& command, const EvictPods& order);
  void take_result(const CommandResult& result);
  void take_change(const simulated::Change& change);
  void forget(const NodeName& node);
  void check_eviction(const Pod& pod);
  [[nodiscard]] bool is_spare(const Pod& other, const Pod& evicted) const;
  [[nodiscard]] bool is_short(const WorkloadKey& workload) const;
  [[nodiscard]] std::string objection_to(const Pod& pod, const View& view) const;

  CheckContext& context_;
  // Oldest first.
  std::vector<Move> moves_;
};

}  // namespace nodetide::checking
