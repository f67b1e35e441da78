#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "messages/events.hpp"

// What the rest of a hub sees of the clusters that it serves, and of the other hubs.
namespace nodetide::fleet {

using ClusterName = Id<std::string, struct ClusterNameTag>;
// Another for each start of a hub. Letters, digits and '-'.
using HubId = Id<std::string, struct HubIdTag>;

// A cluster's part of the fleet's limits.
struct Grant {
  // Reaches the core as Limits::grant.
  std::uint64_t number = 0;
  std::vector<FleetShare> shares;
  NODETIDE_RECORD(Grant, number, shares);
};

// An agent's first words to the hub that it has accepted.
struct Greeting {
  std::string release;
  // On the agent's clock.
  Time time;
  Epoch epoch;
  // From --cluster-labels.
  Labels labels;
  Settings settings;
  // From the agent's flags.
  Limits limits;
  // The last grant that reached the agent, from any hub. Empty if it knows of none.
  std::optional<Grant> held;
  NODETIDE_RECORD(Greeting, release, time, epoch, labels, settings, limits, held);
};

// One cluster, for as long as one core serves it. Safe from any thread, never blocks, and harmless afterwards.
class ServedCluster {
 public:
  virtual ~ServedCluster() = default;
  // The grant goes to the agent, which keeps it and only then passes it on to the core. The core decides nothing
  // before the first one, so send one even if it has no shares.
  virtual void grant(Grant grant) = 0;
  // The agent's clock, on which the core runs, and so all times in its commands.
  [[nodiscard]] virtual Time now() const = 0;
};

// Every call comes from the hub's one thread, in order, and must not block.
class HubObserver {
 public:
  virtual ~HubObserver() = default;
  // A new core begins, with a fresh snapshot.
  virtual void opened(const ClusterName& cluster, const Greeting& greeting, std::shared_ptr<ServedCluster> served) = 0;
  // The agent holds this grant, and will greet the next hub with it.
  virtual void acknowledged(const ClusterName& /*cluster*/, std::uint64_t /*grant*/) {}
  // Every command of the core: Publish, Announce, Pulse and ClaimShares too.
  virtual void commanded(const ClusterName& /*cluster*/, const Command& /*command*/) {}
  // The core is gone. The agent may go on using what it holds, in a core of its own.
  virtual void closed(const ClusterName& /*cluster*/, const std::string& /*why*/) {}
};

struct HubEntry {
  HubId hub;
  // Sorted. Those that it has the lease of.
  std::vector<ClusterName> clusters;
  // Counts its renewals.
  std::uint64_t beat = 0;
  NODETIDE_RECORD(HubEntry, hub, clusters, beat);
};

// Safe from any thread.
class Hubs {
 public:
  // Runs on a thread of its own, one question at a time.
  using Answerer = std::function<std::string(const std::string& question)>;

  virtual ~Hubs() = default;
  [[nodiscard]] virtual HubId self() const = 0;
  // All hubs, this one included, as of a second ago. Does not block.
  [[nodiscard]] virtual std::vector<HubEntry> list() const = 0;
  // Blocks. Empty if no whole answer comes in time. A question may have 32 KiB, and an answer 64 MiB.
  virtual std::optional<std::string> ask(const HubId& hub, const std::string& question, Duration patience) = 0;
  // Null stops the calls; none is under way on return.
  virtual void on_question(Answerer answerer) = 0;
};

}  // namespace nodetide::fleet
