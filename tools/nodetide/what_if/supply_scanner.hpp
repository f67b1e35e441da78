#pragma once

#include "planning/templates/expected_devices.hpp"
#include "providers/simulated/group_spec.hpp"
#include "tools/nodetide/what_if/playback.hpp"

namespace nodetide::what_if {

// Clouds reuse the names of nodes.
using NodeId = std::pair<NodeName, Uid>;

// What became of one machine.
struct Purchase {
  Time asked;
  simulated::Boot fate = simulated::Boot::Joins;
  // Until its node was ready, or until it failed.
  Duration took{};
  // Its node once that had finished starting, with the devices that it published, if it got that far.
  Shared<Node> node;
  simulated::Startup startup;
};

// A period in which a group could not scale up.
struct Outage {
  Time from;
  Time until = Time::max();
  // With `Work`, the calls work but no machine comes.
  simulated::Calls calls = simulated::Calls::Work;
  // The provider's message about the shortage, if any.
  std::string shortage;
};

struct GroupPast {
  // In order of time.
  std::vector<Purchase> purchases;
  std::vector<Outage> outages;
  // Any of its nodes that was ready, or null.
  Shared<Node> sample;
  std::optional<Duration> delete_time;
};

// How the cloud behaved in the whole recording.
struct SupplyHindsight {
  std::map<GroupId, GroupPast> groups;
  std::map<NodeId, GroupId> members;
  bool priced = false;

  [[nodiscard]] GroupId group_of(const Node& node) const;
};

class SupplyScanner {
 public:
  // Follows the playback from its first state on.
  explicit SupplyScanner(Playback& playback);
  SupplyScanner(const SupplyScanner&) = delete;
  SupplyScanner& operator=(const SupplyScanner&) = delete;

  SupplyHindsight finish();

 private:
  struct NodeLife {
    std::string key;
    std::optional<Time> ready;
    Shared<Node> when_ready;
    // After the last step of its startup.
    Shared<Node> started;
    Time started_at;
    std::optional<Time> gone;
    // The most that it had, and since when.
    DevicePools devices;
    Time published_at;

    [[nodiscard]] Shared<Node> equipped() const;
  };
  struct MachineLife {
    Time asked;
    Time last_seen;
    bool present = true;
    std::string key;
    NodeName node;
    bool joined = false;
    std::optional<Time> failed;
    std::optional<Time> deleting;
  };
  struct GroupLife {
    std::map<MachineId, MachineLife> machines;
    Duration provision_time{};
    // Since when it has had fewer machines than its target.
    std::optional<Time> short_since;
    std::optional<Outage> failing_calls;
    std::optional<Outage> sold_out;
    std::vector<Outage> outages;
  };
  using Nodes = std::map<NodeId, NodeLife>;

  void observe_node(const Node& node);
  void observe_slice(const std::string& name, const Shared<DeviceSlice>& slice);
  void note_devices(const NodeName& name);
  void observe_group(const Group* old, const Group& group);
  void observe_result(const CommandResult& result);
  void note_delivery(GroupLife& life) const;
  void note_shortfall(GroupLife& life, const Group& group) const;
  void end_shortage(GroupLife& life, Time until) const;
  [[nodiscard]] Time dated(std::optional<Time> stamp) const;
  [[nodiscard]] std::optional<Purchase> purchase_of(const GroupLife& group, const MachineLife& machine,
                                                    const NodeLife* node) const;
  GroupPast past_of(const GroupId& id, GroupLife& life, SupplyHindsight& hindsight) const;

  Playback& playback_;
  Time start_;
  bool priced_ = false;
  Nodes nodes_;
  DeviceCatalog catalog_;
  std::map<std::string, NodeId> nodes_by_key_;
  std::map<NodeName, NodeId> nodes_by_name_;
  std::map<GroupId, GroupLife> groups_;
  // Increases that have no result yet.
  std::map<CommandId, GroupId> increases_;
};

// Those that do not merely reflect the state of one node.
std::vector<Taint> lasting_taints(const Node& node);

}  // namespace nodetide::what_if
