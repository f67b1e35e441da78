#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "bus/quota/ledger_client.hpp"
#include "bus/quota/share_tracker.hpp"

// Real holders and desks on a virtual clock, with a small stand-in for each cluster's core and cloud.
namespace nodetide::quota::model {

// Has one group, and buys machines while its shares allow.
struct Cluster {
  std::string name;
  Labels labels;
  // Of one machine. A limit on "nodes" counts machines.
  std::int64_t gpus = 1;
  std::int64_t machines = 0;
  std::int64_t demand = 0;
  // Negative while it is cut off.
  int hub = 0;
  // False for an agent that is dead.
  bool running = true;

  std::unique_ptr<ShareTracker> holder;
  Labels status;
  int cores = 0;
  Limits limits;
  // Machines in writes that have yet to land: those of the present core, and of any.
  std::int64_t asked = 0;
  std::int64_t bought = 0;
};

class Fleet : private Store {
 public:
  Fleet(Seed seed, const std::string& limits, int hubs);

  Cluster& add(const std::string& name, int hub, Labels labels = {}, std::int64_t gpus = 1);
  void set_limits(const std::string& limits);
  // To another hub, or with a negative number into its fallback.
  void move(Cluster& cluster, int hub);
  void restart_agent(Cluster& cluster);
  void restart_hub(int hub);
  void wipe() { store_.wipe(); }
  void run_for(Duration duration);

  // What clusters that match really have, counting writes that are on their way.
  [[nodiscard]] std::int64_t total(const Limit& limit) const;
  [[nodiscard]] LimitUse use(std::size_t limit = 0) const {
    return hubs_.front().ledger_client->use(now_).limits.at(limit);
  }
  [[nodiscard]] const Policy& policy() const { return policy_; }
  Store& store() { return store_; }
  [[nodiscard]] std::int64_t writes() const { return writes_; }

  Random random;
  std::deque<Cluster> clusters;
  // Loses, repeats and delays messages; fails, delays and pauses the store's calls; slows writes to the cloud.
  bool stormy = false;
  // Turns that the store has failed.
  int failures = 0;
  std::function<void()> each_second = [] {};
  // Called after each purchase.
  std::function<void(const Cluster&)> bought = [](const Cluster&) {};

 private:
  struct Hub {
    std::shared_ptr<LedgerClient> ledger_client;
    bool paused = false;
  };

  std::optional<Stored> read(const std::string& key) override;
  bool write(const std::string& key, const std::string& value, std::uint64_t revision) override;

  bool one_in(std::uint64_t odds) { return stormy && random.below(odds) == 0; }
  void after(Duration delay, std::function<void()> task) { virtual_clock_.emplace(now_ + delay, std::move(task)); }
  void post(const std::function<void()>& delivery);
  void tick();
  void tend(Cluster& cluster);
  void pass_on_news(Cluster& cluster);
  void plan(Cluster& cluster);
  void buy(Cluster& cluster, std::int64_t machines);
  void turn(Hub& hub);

  MemoryStore store_;
  std::optional<Stored> stale_;
  std::int64_t writes_ = 0;
  bool pausing_ = false;
  Policy policy_;
  std::vector<Hub> hubs_;
  Time now_{24h * 365 * 56};
  std::multimap<Time, std::function<void()>> virtual_clock_;
  std::uint64_t commands_ = 0;
};

}  // namespace nodetide::quota::model
