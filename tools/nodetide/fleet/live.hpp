#pragma once

#include <condition_variable>
#include <thread>

#include "bus/fleet/agent.hpp"
#include "bus/fleet/hub.hpp"
#include "bus/fleet/peers.hpp"
#include "bus/fleet/register.hpp"
#include "bus/nats/connection.hpp"

// Agents and hubs on real threads, joined by NATS.
namespace nodetide::fleet {

Seed random_seed();
void log_news(Tone tone, const ClusterName& cluster, const std::string& text);

// A thread that runs a state machine's `turn` when it is due or is woken.
class LoopThread {
 public:
  explicit LoopThread(const Clock& clock) : clock_(clock) {}

  [[nodiscard]] Waker waker();
  void start(std::function<Time()> turn);
  // Waits for the turn that is under way.
  void stop() { thread_ = {}; }

 private:
  const Clock& clock_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool woken_ = false;
  std::jthread thread_;
};

class LiveAgent {
 public:
  // Throws InputError if the NATS options cannot be used.
  LiveAgent(const AgentOptions& options, const nats::Options& nats, const Clock& clock);
  ~LiveAgent() { stop(); }

  EdgePort& bus() { return agent_; }
  [[nodiscard]] Epoch epoch() const { return agent_.epoch(); }
  // Leaves its hub, or ends its fallback core. The epoch stays as it is.
  void stop();

 private:
  nats::Connection connection_;
  LoopThread loop_;
  Agent agent_;
};

class LiveHub {
 public:
  using CoreStarter = std::function<std::unique_ptr<Core>(CoreOrder)>;
  using ReportTaker = std::function<void(const ClusterName&, const std::string&)>;

  // Connects, and serves nobody yet. Throws InputError if the NATS options cannot be used.
  LiveHub(const nats::Options& nats, int replicas, const Clock& clock);
  ~LiveHub() { stop(); }

  // Both functions are called on the hub's one thread, and must not block.
  void start(CoreStarter start_core, ReportTaker take_report);
  // Ends every core, and hands the clusters to the other hubs.
  void stop();

  [[nodiscard]] const HubId& id() const { return id_; }
  Store& store() { return *store_; }
  Peers& peers() { return peers_; }
  [[nodiscard]] Shared<LeaseState> lease_state() const { return leases_.lease_state(); }
  [[nodiscard]] Register::LastHeld known_clusters() const { return register_.clusters(); }
  void grant(const ClusterName& cluster, std::string text) { hub_.grant(cluster, std::move(text)); }

 private:
  Time renew();

  const Clock& clock_;
  const HubId id_;
  // No cluster can send to `between_hubs_`, so none can delay lease renewals.
  nats::Connection between_hubs_;
  nats::Connection lobby_;
  nats::Connection sessions_;
  std::unique_ptr<Store> store_;
  Peers peers_;
  Leases leases_;
  Register register_;
  CoreStarter start_core_;
  ReportTaker take_report_;
  LoopThread turns_;
  LoopThread renewals_;
  Hub hub_;
  bool running_ = false;
  // Only the lease renewals use these two.
  Time earliest_renewal_;
  Time next_complaint_;
};

}  // namespace nodetide::fleet
