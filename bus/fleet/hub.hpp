#pragma once

#include "bus/fleet/leases.hpp"
#include "bus/fleet/link.hpp"
#include "messages/model/random.hpp"

namespace nodetide::fleet {

// Serves the clusters whose agents ask for a hub and whose leases it gets. All but `grant` belongs to one thread.
class Hub {
 public:
  // The seed must differ with every start.
  Hub(HubId self, Seed seed, Leases& leases, HubParts parts);
  ~Hub();

  // Does what is due, and returns when to call it again.
  Time turn();
  // Sends an agent its share of the fleet's limits. Dropped if the agent has no session here.
  void grant(const ClusterName& cluster, std::string text) { grants_.put({cluster, std::move(text)}); }
  // For a clean stop: ends every session, so that the agents look for another hub at once.
  void leave();

 private:
  struct Seat {
    // The latest unanswered hello.
    std::optional<Hello> hello;
    std::unique_ptr<Link> link;
    // The lease is kept until then, even with no link.
    Time wanted_until;
    Time next_link;
    // Its hellos are ignored until then.
    Time shunned_until;
    Time quiet_until;
  };

  void hear(std::string_view subject, std::string_view message);
  std::optional<Time> open_lobby(Time now);
  void take_hello(const ClusterName& cluster, const std::string& message, Time now);
  void reject(const ClusterName& cluster, Seat& seat, const Reject& reject, Time now);
  std::optional<Time> tend(const ClusterName& cluster, Seat& seat, Time now);
  void close(const ClusterName& cluster, Seat& seat, const std::string& why, Duration shunned = {});
  void follow_leases(Time now);
  void update_wishes(Time now);

  const HubId self_;
  Random random_;
  Leases& leases_;
  const HubParts parts_;
  Shared<LeaseState> lease_state_;
  std::map<ClusterName, Seat> seats_;
  Inbox<std::pair<ClusterName, std::string>> grants_;
  Time next_wishes_;
  Time next_shedding_;

  // The latest hello of each cluster, unread.
  std::mutex lobby_mutex_;
  std::map<ClusterName, std::string> lobby_;
  Time lobby_opens_;
  std::unique_ptr<Subscription> subscription_;
};

}  // namespace nodetide::fleet
