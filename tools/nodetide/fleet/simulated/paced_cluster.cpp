#include "tools/nodetide/fleet/simulated/paced_cluster.hpp"

#include "support/clock.hpp"
#include "tools/nodetide/fleet/live.hpp"
#include "tools/nodetide/fleet/simulated/on_virtual_clock.hpp"

namespace nodetide::fleet {

PacedCluster::PacedCluster(simulated::World& world, simulated::Script script, const AgentOptions& agent,
                           const nats::Options& nats)
    : world_(world),
      script_(std::move(script)),
      connection_(nats, "nodetide agent " + agent.cluster.value),
      simulation_(world, {.settings = agent.settings, .limits = agent.limits, .seed = agent.seed}, no_faults_),
      started_(uptime()) {
  simulation_.options().outpost = [this, agent](simulated::Edge& edge, CorePort& bus, const CoreOptions& core) {
    AgentOptions options = agent;
    options.identity = random_seed();
    return std::make_shared<SimulatedAgent>(options, connection_, SimulatedAgent::Network::Real, world_, edge, bus,
                                            core);
  };
  const auto perform = [this](const simulated::Step& step) {
    if (!step.text.empty()) world_.history.remark(step.text);
    step.perform(world_, simulation_);
  };
  world.add_control_plane();
  for (const simulated::Step& step : script_.setup) perform(step);
  for (const auto& change : script_.changes) {
    world.virtual_clock.at(simulated::dawn + change.first, [perform, &change] { perform(change.second); });
  }
}

bool PacedCluster::run_until(const std::function<bool()>& done, Duration patience) {
  for (const Duration end = uptime() + patience; uptime() < end; std::this_thread::sleep_for(10ms)) {
    simulation_.run_until(simulated::dawn + (uptime() - started_));
    if (done()) return true;
  }
  return false;
}

}  // namespace nodetide::fleet
