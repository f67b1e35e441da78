#pragma once

#include <array>

#include "planning/cluster/cow_map.hpp"
#include "providers/simulated/world.hpp"
#include "test/simulation/checker/naive_fit.hpp"

namespace nodetide::checking {

// Machines that are deleted before joining, within this time of each other, count as one series of failures.
inline constexpr Duration dropout_memory = 6min;

// How a bound pod counts on its node.
enum class Presence : std::uint8_t { Stays, Yields, Gone };

// The cluster as the core had been told of it at some moment, or its true state. Times are on the virtual clock.
struct View {
  struct Known {
    Shared<Group> group;
    // Since when it has had this declared node template, and since when fewer machines than its target.
    Time defined;
    std::optional<Time> short_since;
    // The latest series of machines deleted before joining: when the first was created, and the last deleted.
    Time first_dropout;
    Time last_dropout;
  };

  static View truth_of(const simulated::World& world);
  void apply(const Event& event, Time now);

  [[nodiscard]] const Group* group(const GroupId& id) const;
  // Null for a node of no known group.
  [[nodiscard]] std::pair<const Group*, const Machine*> owner_of(const NodeName& node) const;
  [[nodiscard]] std::vector<Shared<Pod>> pods_on(const NodeName& node) const;
  [[nodiscard]] bool is_live(Source source) const {
    return sources.at(static_cast<std::size_t>(source)) == SourceState::Live;
  }
  // A site for each node, open if it is ready and is not cordoned or tainted for deletion.
  [[nodiscard]] Layout layout(const std::function<Presence(const Pod&)>& presence) const;
  [[nodiscard]] Layout layout() const;
  // Adds the DaemonSet pods that the site lacks.
  void add_daemons(Site& site) const;
  // A node that the group would make, once it has started.
  [[nodiscard]] Site new_site(const simulated::GroupSpec& spec, const std::string& name) const;

  CowMap<ObjectName, Shared<Pod>> pods;
  CowMap<NodeName, Shared<Node>> nodes;
  // Every node that has been seen, gone or not, and whether it was ever ready.
  CowMap<NodeName, bool> was_ready;
  // Nodes that have been seen with a pod which the scheduler would not have put there as they then were.
  CowMap<NodeName, bool> intruded;
  CowMap<GroupId, Known> groups;
  CowMap<ObjectName, Shared<DaemonSet>> daemon_sets;
  CowMap<ObjectName, Shared<Deployment>> deployments;
  CowMap<ObjectName, Shared<DeviceSlice>> slices;
  CowMap<ObjectName, Shared<PodTemplate>> pod_templates;
  CowMap<ObjectName, Shared<CapacityBuffer>> buffers;
  CowMap<ObjectName, Shared<ProvisioningRequest>> requests;
  Shared<Priorities> priorities;
  Storage storage;
  std::array<SourceState, source_count> sources{};
  // When a source last finished listing.
  Time listed;
  // How many heartbeats had come, and when the last was sent, on the process's clock.
  std::int64_t beats = 0;
  Time last_beat;
  // Counts the batches of events.
  std::int64_t serial = 0;
};

// How much of its target the group has machines for. One that is being deleted may count, until it is gone.
int places_filled(const Group& group);
// Whether the node template that the provider declares matches the group's real nodes.
bool is_honest(const Group& group, const simulated::GroupSpec& spec);
// Neither a DaemonSet pod nor a mirror pod, and not expendable.
bool must_stay_or_move(const Pod& pod, const Settings& settings);
// It must not be evicted.
bool must_stay(const Pod& pod, const Settings& settings);
// The pod is unschedulable, and may trigger a scale-up.
bool deserves_a_node(const Pod& pod, const Settings& settings);

}  // namespace nodetide::checking
