#include "bus/fleet/hub.hpp"

#include <fmt/core.h>

namespace nodetide::fleet {
namespace {

// Rate limit: each cluster's hellos are read at most this often.
constexpr Duration lobby_period = 20ms;
constexpr std::size_t longest_hello_bytes = 4096;
// Spans several of an agent's hellos.
constexpr Duration wish_lifetime = 3s;
// No cluster makes a hub start cores faster than this.
constexpr Duration link_period = 1s;
constexpr Duration quarantine = 10s;
// Long enough for another hub to take the lease.
constexpr Duration stand_aside = 3s;

}  // namespace

Hub::Hub(HubId self, Seed seed, Leases& leases, HubParts parts)
    : self_(std::move(self)),
      random_{seed.value},
      leases_(leases),
      parts_(std::move(parts)),
      lease_state_(leases.lease_state()),
      grants_(4 * most_clusters, parts_.wake) {
  subscription_ = parts_.lobby.subscribe(
      all_hellos, [this](std::string_view subject, std::string_view message) { hear(subject, message); });
}

Hub::~Hub() = default;

void Hub::hear(std::string_view subject, std::string_view message) {
  const std::optional<ClusterName> cluster = sender_of_hello(subject);
  std::unique_lock lock(lobby_mutex_);
  if (!cluster || lobby_.size() >= most_clusters) return;
  const bool first = lobby_.empty();
  lobby_[*cluster] = message.substr(0, longest_hello_bytes);
  lock.unlock();
  if (first) parts_.wake();
}

Time Hub::turn() {
  const Time now = parts_.clock.now();
  std::optional<Time> next = open_lobby(now);
  follow_leases(now);
  for (auto& [cluster, text] : grants_.take()) {
    const auto seat = seats_.find(cluster);
    if (seat != seats_.end() && seat->second.link) seat->second.link->grant(std::move(text));
  }
  for (auto& [cluster, seat] : seats_) keep_earliest(next, tend(cluster, seat, parts_.clock.now()));
  if (now >= next_wishes_) update_wishes(now);
  return std::min(next.value_or(next_wishes_), next_wishes_);
}

void Hub::leave() {
  for (auto& [cluster, seat] : seats_) close(cluster, seat, "the hub is stopping");
}

std::optional<Time> Hub::open_lobby(Time now) {
  std::unique_lock lock(lobby_mutex_);
  if (lobby_.empty()) return std::nullopt;
  if (now < lobby_opens_) return lobby_opens_;
  const std::map<ClusterName, std::string> hellos = std::exchange(lobby_, {});
  lock.unlock();
  lobby_opens_ = now + lobby_period;
  for (const auto& [cluster, message] : hellos) take_hello(cluster, message, now);
  return std::nullopt;
}

void Hub::take_hello(const ClusterName& cluster, const std::string& message, Time now) {
  if (seats_.size() >= 2 * most_clusters && !seats_.contains(cluster)) return;
  Seat& seat = seats_[cluster];
  if (now < seat.shunned_until) return;
  Hello hello;
  try {
    const Packet packet = unpack(message);
    if (!std::holds_alternative<Hello>(packet.header)) throw InputError("expected a hello");
    hello = std::get<Hello>(packet.header);
  } catch (const InputError& error) {
    reject(cluster, seat, {{}, fmt::format("the agent cannot be understood: {}", error.what())}, now);
    return;
  }
  if (seat.link && seat.link->greeted() && seat.link->hello().agent != hello.agent) {
    // If the other agent has died, its session soon times out.
    reject(cluster, seat, {hello.agent, "another agent has this --cluster-name, or had until a moment ago"}, now);
    return;
  }
  if (!seat.link && now >= seat.wanted_until) next_wishes_ = now;
  seat.wanted_until = now + wish_lifetime;
  seat.hello = hello;
}

void Hub::reject(const ClusterName& cluster, Seat& seat, const Reject& reject, Time now) {
  if (now < seat.quiet_until) return;
  seat.quiet_until = now + quarantine;
  parts_.sessions.publish(commands_subject(cluster), pack(reject));
  parts_.tell(Tone::Trouble, cluster, reject.why);
}

std::optional<Time> Hub::tend(const ClusterName& cluster, Seat& seat, Time now) {
  if (seat.hello && lease_state_->held.contains(cluster) && now >= seat.next_link) {
    const Hello hello = *seat.hello;
    seat.hello.reset();
    if (!seat.link || hello.agent != seat.link->hello().agent || hello.attempt > seat.link->hello().attempt) {
      close(cluster, seat, "its agent has begun again");
      seat.link = std::make_unique<Link>(cluster, Offer{hello, self_, SessionId(random_.next())}, parts_);
      seat.next_link = now + link_period;
    }
    if (!seat.link->greeted()) seat.link->offer();
  }
  if (!seat.link) return std::nullopt;
  try {
    return seat.link->turn(now);
  } catch (const SessionLost& error) {
    // An agent that cannot hear this hub may hear another.
    close(cluster, seat, error.what(), seat.link->greeted() ? 0s : stand_aside);
  } catch (const std::exception& error) {
    close(cluster, seat, fmt::format("the agent cannot be served: {}", error.what()), quarantine);
  }
  return std::nullopt;
}

void Hub::close(const ClusterName& cluster, Seat& seat, const std::string& why, Duration shunned) {
  if (!seat.link) return;
  const Time now = parts_.clock.now();
  seat.link->say_goodbye(why);
  seat.link.reset();
  parts_.tell(Tone::Trouble, cluster, "no longer serving it: " + why);
  if (shunned > 0s) seat.hello.reset();
  seat.shunned_until = now + shunned;
  seat.wanted_until = shunned > 0s ? now : now + wish_lifetime;
  next_wishes_ = now;
}

void Hub::follow_leases(Time now) {
  const Shared<LeaseState> before = std::exchange(lease_state_, leases_.lease_state());
  if (before.get() == lease_state_.get()) return;
  if (!lease_state_->overloaded) next_shedding_ = now + 2 * lease_duration;
  for (auto& [cluster, seat] : seats_) {
    if (!seat.link) continue;
    if (lease_state_->tenure != before->tenure || !lease_state_->held.contains(cluster)) {
      close(cluster, seat, "the hub has lost its lease");
    } else if (now >= next_shedding_ && seat.link->at_rest()) {
      // Sheds one cluster at a time, leaving each time to find its new hub.
      close(cluster, seat, "another hub has fewer clusters", stand_aside);
      next_shedding_ = now + stand_aside;
    }
  }
}

void Hub::update_wishes(Time now) {
  std::set<ClusterName> wanted;
  for (auto& [cluster, seat] : seats_) {
    if (now >= seat.wanted_until) seat.hello.reset();
    if (seat.link || now < seat.wanted_until) wanted.insert(cluster);
  }
  std::erase_if(seats_, [&](const auto& entry) {
    const auto& [cluster, seat] = entry;
    return !wanted.contains(cluster) && now >= std::max(seat.shunned_until, seat.quiet_until);
  });
  if (leases_.want(std::move(wanted))) parts_.renew();
  next_wishes_ = now + renewal_period;
}

}  // namespace nodetide::fleet
