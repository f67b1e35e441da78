#pragma once

#include "bus/fleet/agent.hpp"
#include "bus/nats/connection.hpp"
#include "tools/nodetide/simulate/scenario/script.hpp"

namespace nodetide::fleet {

// A scenario's cluster and cloud at the pace of real time, with an agent that talks to real hubs.
class PacedCluster {
 public:
  // The world must be new. Throws InputError.
  PacedCluster(simulated::World& world, simulated::Script script, const AgentOptions& agent, const nats::Options& nats);

  // Runs on the caller's thread, and first catches up with real time. False if `patience` ran out.
  bool run_until(const std::function<bool()>& done, Duration patience);

 private:
  simulated::World& world_;
  const simulated::Script script_;
  nats::Connection connection_;
  simulated::Faults no_faults_;
  simulated::Simulation simulation_;
  Duration started_;
};

}  // namespace nodetide::fleet
