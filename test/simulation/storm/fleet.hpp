#pragma once

#include <array>

#include "bus/fleet/names.hpp"
#include "bus/quota/policy.hpp"
#include "test/simulation/storm/lossy_nats.hpp"
#include "tools/nodetide/simulate/simulation.hpp"

namespace nodetide::storm {

struct FleetPlan {
  Duration fallback_after = 1min;
  quota::Policy policy;
};

// Runs a simulation's processes as agents, with the production agent and hub over a lossy NATS. There are two hubs,
// whose clocks are hours off. The simulation must not run after this is destroyed.
class Fleet {
 public:
  static constexpr std::size_t hub_count = 2;

  Fleet(Rng rng, simulated::World& world, simulated::Simulation& simulation, FleetPlan plan);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;
  ~Fleet();

  // The hub whose core has the agent's present epoch.
  [[nodiscard]] std::optional<std::size_t> serving() const;
  // Cores that hubs have started, and the clusters whose leases a hub has.
  [[nodiscard]] int cores_started() const { return cores_started_; }
  [[nodiscard]] std::size_t leases_of(std::size_t hub) const;

  // Another starts in its place after `downtime`.
  void kill_hub(std::size_t hub, Duration downtime);
  void pause_hub(std::size_t hub, Duration duration);
  void cut_agent(Duration duration);
  LossyNats& nats() { return *nats_; }

  // Injects faults at random times, and in the middle of drains. Each one's effect is over within two minutes.
  void start_faults();
  void stop_faults() { mischievous_ = false; }

 private:
  struct HubProcess;
  struct AgentProcess;

  void start_hub(std::size_t hub);
  void strike_again();
  void strike();
  [[nodiscard]] Epoch present_epoch() const;

  Rng rng_;
  simulated::World& world_;
  const FleetPlan plan_;
  std::shared_ptr<LossyNats> nats_;
  std::shared_ptr<LossyNats::Client> agent_line_;
  std::weak_ptr<AgentProcess> agent_;
  CoreOptions core_options_;
  std::array<std::unique_ptr<HubProcess>, hub_count> hubs_;
  int hubs_started_ = 0;
  int cores_started_ = 0;
  bool mischievous_ = false;
};

}  // namespace nodetide::storm
