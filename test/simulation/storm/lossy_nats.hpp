#pragma once

#include <map>

#include "bus/store.hpp"
#include "bus/transport.hpp"
#include "providers/simulated/virtual_clock.hpp"
#include "test/simulation/storm/rng.hpp"

namespace nodetide::storm {

// NATS and its store on the virtual clock. Each sender's order is kept.
class LossyNats : public std::enable_shared_from_this<LossyNats> {
 public:
  // One process's connection.
  class Client final : public Transport, public Store {
   public:
    explicit Client(std::shared_ptr<LossyNats> nats) : nats_(std::move(nats)) {}

    void publish(const std::string& subject, std::string_view message) override;
    std::unique_ptr<Subscription> subscribe(const std::string& subject, Handler handler) override;
    // Small, so that every snapshot and many single lines are cut up.
    [[nodiscard]] std::size_t largest_message() const override { return 4096; }
    std::optional<Stored> read(const std::string& key) override;
    bool write(const std::string& key, const std::string& value, std::uint64_t revision) override;

    // Disconnects this client. A zero duration reconnects it.
    void cut_for(Duration duration) { cut_until_ = nats_->virtual_clock_.now() + duration; }
    [[nodiscard]] bool connected() const;

   private:
    void require_store() const;

    std::shared_ptr<LossyNats> nats_;
    Time cut_until_;
    Time last_arrival_;
  };

  LossyNats(simulated::VirtualClock& virtual_clock, Rng rng) : virtual_clock_(virtual_clock), rng_(rng) {}

  void stop_for(Duration duration) { down_until_ = virtual_clock_.now() + duration; }
  // As while JetStream has no leader.
  void stall_store_for(Duration duration) { stalled_until_ = virtual_clock_.now() + duration; }
  void wipe() { store_.wipe(); }
  // The next message whose subject begins like this.
  void lose_next(std::string prefix) { doomed_ = std::move(prefix); }

 private:
  struct Listener {
    const Client* client = nullptr;
    std::string subject;
    Transport::Handler handler;
  };
  class Handle;

  void deliver(const std::string& subject, const std::string& message);

  simulated::VirtualClock& virtual_clock_;
  Rng rng_;
  MemoryStore store_;
  std::map<std::uint64_t, Listener> listeners_;
  std::uint64_t subscribed_ = 0;
  Time down_until_;
  Time stalled_until_;
  std::string doomed_;
};

}  // namespace nodetide::storm
