#include "test/simulation/storm/fleet.hpp"

#include <fmt/core.h>

#include "bus/fleet/hub.hpp"
#include "bus/quota/ledger_client.hpp"
#include "tools/nodetide/fleet/simulated/on_virtual_clock.hpp"

namespace nodetide::storm {

struct Fleet::AgentProcess {
  AgentProcess(Fleet& owner, fleet::AgentOptions options, simulated::Edge& edge, CorePort& bus)
      : line(owner.agent_line_),
        agent(std::move(options), *line, fleet::SimulatedAgent::Network::Simulated, owner.world_, edge, bus,
              owner.core_options_) {}

  std::shared_ptr<LossyNats::Client> line;
  fleet::SimulatedAgent agent;
};

struct Fleet::HubProcess {
  HubProcess(Fleet& whole, const fleet::HubId& id, Seed seed, Duration offset)
      : owner(whole),
        process(whole.world_.virtual_clock, offset),
        line(whole.nats_),
        leases(id, line, process),
        ledger_client(line, seed),
        turns(process, [this] { return hub.turn() - process.now(); }),
        renewals(process, [this] { return renew(); }),
        hub(id, seed, leases,
            {.lobby = line,
             .sessions = line,
             .clock = process,
             .wake = turns.waker(),
             .renew = renewals.waker(),
             .start_core = [this](const fleet::CoreOrder& order) { return start_core(order); },
             .report = [this](
                           const fleet::ClusterName& cluster,
                           const std::string& text) { ledger_client.take_report(cluster.value, text, process.now()); },
             .tell =
                 [this, id](fleet::Tone, const fleet::ClusterName& cluster, const std::string& text) {
                   owner.world_.history.remark(fmt::format("{} on {}: {}", id.value, cluster.value, text));
                 }}) {
    ledger_client.set_policy(whole.plan_.policy);
    turns.wake();
    renewals.wake();
  }

  Duration renew() {
    try {
      leases.renew();
      for (quota::LedgerClient::OutgoingGrant& letter : ledger_client.turn(process.now())) {
        hub.grant(fleet::ClusterName(letter.cluster), std::move(letter.grant));
      }
    } catch (const StoreError&) {
      return 200ms;
    }
    turns.wake();
    return fleet::renewal_period;
  }

  std::unique_ptr<fleet::Core> start_core(const fleet::CoreOrder& order) {
    ++owner.cores_started_;
    epoch = order.greeting.epoch;
    CoreOptions options = owner.core_options_;
    options.settings = order.greeting.settings;
    options.seed = order.greeting.seed;
    // The checker sees only the current core's events: a replaced core's view must not justify a decision.
    const auto note = [this, own = epoch](const std::vector<Event>& events) {
      if (own == owner.present_epoch()) owner.world_.history.note(simulated::Taken{events});
    };
    return std::make_unique<fleet::SimulatedCore>(std::move(options), *order.port, *order.clock, process, note);
  }

  Fleet& owner;
  simulated::Process process;
  LossyNats::Client line;
  fleet::Leases leases;
  quota::LedgerClient ledger_client;
  fleet::SimulatedLoop turns;
  fleet::SimulatedLoop renewals;
  // The epoch of its latest core.
  Epoch epoch;
  fleet::Hub hub;
};

Fleet::Fleet(Rng rng, simulated::World& world, simulated::Simulation& simulation, FleetPlan plan)
    : rng_(rng),
      world_(world),
      plan_(std::move(plan)),
      nats_(std::make_shared<LossyNats>(world.virtual_clock, rng_.split())),
      agent_line_(std::make_shared<LossyNats::Client>(nats_)) {
  simulation.options().outpost = [this, &simulation](simulated::Edge& edge, CorePort& bus, const CoreOptions& core) {
    core_options_ = {.journal = core.journal};
    auto agent = std::make_shared<AgentProcess>(*this,
                                                fleet::AgentOptions{.cluster = fleet::ClusterName("prod.example"),
                                                                    .settings = core.settings,
                                                                    .limits = simulation.options().limits,
                                                                    .fallback_after = plan_.fallback_after,
                                                                    .seed = core.seed,
                                                                    .identity = core.seed},
                                                edge, bus);
    agent_ = agent;
    return agent;
  };
  for (std::size_t hub = 0; hub < hub_count; ++hub) start_hub(hub);
}

Fleet::~Fleet() = default;

Epoch Fleet::present_epoch() const {
  const std::shared_ptr<AgentProcess> running = agent_.lock();
  return running ? running->agent.epoch() : Epoch{};
}

std::optional<std::size_t> Fleet::serving() const {
  for (std::size_t hub = 0; hub < hub_count; ++hub) {
    if (hubs_.at(hub) && !present_epoch().empty() && hubs_.at(hub)->epoch == present_epoch()) return hub;
  }
  return std::nullopt;
}

std::size_t Fleet::leases_of(std::size_t hub) const { return hubs_.at(hub)->leases.lease_state()->held.size(); }

void Fleet::start_hub(std::size_t hub) {
  const Seed seed(static_cast<std::uint64_t>(rng_.between(1, 1 << 30)));
  const Duration offset = rng_.between(Duration(-5h), 5h);
  hubs_.at(hub) =
      std::make_unique<HubProcess>(*this, fleet::HubId(fmt::format("hub-{}", ++hubs_started_)), seed, offset);
}

void Fleet::kill_hub(std::size_t hub, Duration downtime) {
  if (!hubs_.at(hub)) return;
  world_.history.remark("kill a hub for " + format_duration(downtime));
  hubs_.at(hub).reset();
  world_.virtual_clock.after(downtime, [this, hub] { start_hub(hub); });
}

void Fleet::pause_hub(std::size_t hub, Duration duration) {
  if (!hubs_.at(hub)) return;
  world_.history.remark("pause a hub for " + format_duration(duration));
  hubs_.at(hub)->process.pause(duration);
}

void Fleet::cut_agent(Duration duration) {
  world_.history.remark("cut the agent off for " + format_duration(duration));
  agent_line_->cut_for(duration);
}

void Fleet::start_faults() {
  mischievous_ = true;
  strike_again();
  world_.history.listen([this](const simulated::Happening& happening) {
    const auto* issued = std::get_if<simulated::Issued>(&happening);
    if (issued == nullptr || !mischievous_ || !changes_the_cluster(issued->command->action)) return;
    if (std::holds_alternative<MarkIdle>(issued->command->action) || !rng_.percent(8)) return;
    world_.virtual_clock.after(rng_.between(0s, 50ms), [this] { strike(); });
  });
}

void Fleet::strike_again() {
  world_.virtual_clock.after(rng_.between(5s, 3min), [this] {
    if (!mischievous_) return;
    strike();
    strike_again();
  });
}

void Fleet::strike() {
  const Duration length = rng_.between(0s, rng_.percent(60) ? 12s : 2min);
  const std::size_t hub = serving().value_or(0);
  switch (rng_.between(0, 6)) {
    case 0:
      kill_hub(hub, length);
      break;
    case 1:
      pause_hub(hub, length);
      break;
    case 2:
      cut_agent(length);
      break;
    case 3:
      world_.history.remark("NATS is down for " + format_duration(length));
      nats_->stop_for(length);
      break;
    case 4:
      world_.history.remark("NATS is wiped");
      nats_->stop_for(length / 10);
      nats_->wipe();
      break;
    case 5:
      world_.history.remark("one NATS server of three is lost");
      nats_->stall_store_for(length / 10);
      (hubs_.at(hub) && rng_.percent(50) ? hubs_.at(hub)->line : *agent_line_).cut_for(300ms);
      break;
    default:
      world_.history.remark("a message is lost");
      nats_->lose_next(rng_.one_of<std::string>({"nodetide.events", "nodetide.commands"}));
  }
}

}  // namespace nodetide::storm
