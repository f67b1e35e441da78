#pragma once

#include <deque>
#include <set>
#include <unordered_set>

#include "bus/fleet/channel.hpp"
#include "bus/fleet/parts.hpp"
#include "bus/local/local_bus.hpp"
#include "support/call.hpp"

namespace nodetide::fleet {

// Limits on the memory that one cluster can use on a hub.
inline constexpr std::size_t longest_event_bytes = std::size_t{8} << 20U;
inline constexpr std::size_t most_objects = 1'000'000;

// An agent's clock, as far as the times in its frames tell. Frames come late, never early, so this is never ahead by
// more than the two clocks drift, and deadlines err towards sooner. It never steps back. Safe from any thread.
class AgentClock final : public Clock {
 public:
  explicit AgentClock(const Clock& own) : own_(own) {}

  void hear(Time sent);
  [[nodiscard]] Time now() const override;

 private:
  [[nodiscard]] Time estimate(Time own_now) const;

  const Clock& own_;
  mutable std::mutex mutex_;
  std::optional<Time> heard_;
  Time heard_at_;
};

// All that a core on a hub is given. It may keep the pointers after the session has ended.
struct CoreOrder {
  ClusterName cluster;
  Greeting greeting;
  std::shared_ptr<CorePort> port;
  std::shared_ptr<const Clock> clock;
};

struct HubParts {
  // Hellos have their own connection, because a wildcard subscription cannot shut out one cluster that floods it.
  Transport& lobby;
  Transport& sessions;
  const Clock& clock;
  Waker wake;
  // Asks for the leases to be renewed soon.
  Waker renew;
  std::function<std::unique_ptr<Core>(CoreOrder)> start_core;
  // An agent's report on its shares of the fleet's limits.
  std::function<void(const ClusterName&, const std::string&)> report;
  std::function<void(Tone, const ClusterName&, const std::string&)> tell;
};

// A hub's end of one session, with its core.
class Link {
 public:
  Link(ClusterName cluster, Offer offer, const HubParts& parts);
  ~Link();

  [[nodiscard]] const Hello& hello() const { return offer_.hello; }
  [[nodiscard]] bool greeted() const { return core_ != nullptr; }
  // No machine is being created or deleted, so a new core would interrupt nothing.
  [[nodiscard]] bool at_rest() const { return at_rest_; }

  void offer();
  void grant(std::string text);
  // Reads at most one frame, so that clusters take turns. Returns when to call it again. Throws as a channel does.
  Time turn(Time now);
  void say_goodbye(const std::string& why) { channel_.say_goodbye(why); }

 private:
  void greet(Greeting greeting);
  void take(Line line);
  bool admits(const Event& event);
  void queue(Command command);

  const ClusterName cluster_;
  const Offer offer_;
  const HubParts& parts_;
  // As the agent declared in its greeting.
  EdgeCapabilities edge_;
  Channel channel_;
  Inbox<std::string> messages_;
  Inbox<Command> from_core_;
  std::deque<Command> commands_;
  // Only the newest of each is worth sending.
  std::optional<Command> overview_;
  std::optional<std::string> grant_;
  std::set<CommandId> awaited_;
  std::unordered_set<std::uint64_t> objects_;
  bool at_rest_ = false;

  std::shared_ptr<AgentClock> clock_;
  std::shared_ptr<LocalBus> bus_ = std::make_shared<LocalBus>(LocalBus::unbounded);
  std::unique_ptr<Core> core_;
  std::unique_ptr<Subscription> subscription_;
};

}  // namespace nodetide::fleet
