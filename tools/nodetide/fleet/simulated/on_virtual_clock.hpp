#pragma once

#include "actors/runtime/runtime.hpp"
#include "bus/fleet/agent.hpp"
#include "tools/nodetide/simulate/edge.hpp"

// The parts of a fleet as tasks of a simulated process.
namespace nodetide::fleet {

// The simulated counterpart of LoopThread.
class SimulatedLoop {
 public:
  // `turn` returns how soon it should be called again.
  SimulatedLoop(simulated::Process& process, std::function<std::optional<Duration>()> turn)
      : process_(process), turn_(std::move(turn)) {}
  SimulatedLoop(const SimulatedLoop&) = delete;
  SimulatedLoop& operator=(const SimulatedLoop&) = delete;

  void wake(Duration delay = {});
  [[nodiscard]] Waker waker() {
    return [this] { wake(); };
  }

 private:
  simulated::Process& process_;
  const std::function<std::optional<Duration>()> turn_;
  // Tasks on the virtual clock outlive this object.
  std::shared_ptr<std::optional<Time>> due_ = std::make_shared<std::optional<Time>>();
};

class SimulatedCore final : public Core, private CorePort {
 public:
  // `taken` is shown each batch of events.
  SimulatedCore(CoreOptions options, CorePort& port, const Clock& clock, simulated::Process& process,
                std::function<void(const std::vector<Event>&)> taken);

 private:
  void on_events(std::function<void()> ready) override;
  std::vector<Event> take(std::size_t most) override;
  void send(Command command) override { port_.send(std::move(command)); }
  std::optional<Duration> run();

  CorePort& port_;
  const Clock& clock_;
  const std::function<void(const std::vector<Event>&)> taken_;
  SimulatedLoop loop_;
  VirtualCore core_;
};

// An agent between a simulated edge and a transport.
class SimulatedAgent {
 public:
  // A real transport calls from threads that must not touch the virtual clock, so the agent is then polled.
  enum class Network : std::uint8_t { Simulated, Real };

  // `bus` is the core's end of the edge's bus. `fallback` configures a local core, except for its settings and seed.
  SimulatedAgent(AgentOptions options, Transport& transport, Network network, simulated::World& world,
                 simulated::Edge& edge, CorePort& bus, CoreOptions fallback);
  ~SimulatedAgent() { bus_.on_events(nullptr); }

  [[nodiscard]] Epoch epoch() const { return agent_.epoch(); }

 private:
  Duration turn();

  const Network network_;
  simulated::Process& process_;
  CorePort& bus_;
  SimulatedLoop loop_;
  Agent agent_;
};

}  // namespace nodetide::fleet
