#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "messages/model/group.hpp"

namespace nodetide::simulated {

// What becomes of the machines that a group is asked for. With `Never`, none is created. With `OutOfStock` neither,
// and the provider soon says so.
NODETIDE_ENUM(Boot, Joins, Fails, NeverJoins, NeverReady, Never, OutOfStock);

// What becomes of nodetide's calls for a group. `Ignored` writes are accepted and change nothing.
NODETIDE_ENUM(Calls, Work, Hang, Fail, Throttled, Ignored);

// The nodes that a group really makes.
struct NodeSpec {
  Resources capacity;
  // The part of the capacity that is not allocatable.
  Resources reserved;
  Labels labels;
  std::vector<Taint> taints;
  // One for each driver.
  std::vector<DevicePool> devices;
};

// How a node differs from its `NodeSpec` for a while after it turns ready.
struct Startup {
  Duration time{};
  std::vector<Taint> taints;
  std::vector<std::string> missing_resources;
  std::vector<std::string> missing_labels;
  bool missing_devices = false;
};

struct GroupSpec {
  GroupId id;
  Labels labels;
  int min_size = 0;
  int max_size = 10;
  NodeSpec node;
  Startup startup;
  // What the provider says of a new node, if that is not the truth.
  std::optional<DeclaredNode> declared;
  GroupOptions options;
  // From a machine's creation until its node is ready, or until it fails.
  Duration boot_time = 60s;
  Duration delete_time = 10s;
  // Like a cloud's own groups, it has no marks and no conditional write, and deletes a machine on request.
  bool deletes_directly = false;

  // As in a MachineSet, a machine that is being deleted is not replaced until it is gone. Never in a cloud's group.
  bool deleting_fills_target = true;
  // When its size falls it takes the oldest machines, whatever their marks.
  bool ignores_marks = false;
  // A machine that has had no ready node for this long is deleted, and so replaced.
  std::optional<Duration> health_check;
  // Its cloud terminates machines to keep these zones level. New machines go to the emptiest.
  std::vector<std::string> rebalanced_zones;
  Boot boot = Boot::Joins;
  Calls calls = Calls::Work;
  // Auto-discovery matches it.
  bool discovered = true;
  // Its controller creates and deletes nothing.
  bool paused = false;
  // Something else writes this target back after every change.
  std::optional<int> pinned;
  std::string problem;

  // If set, they edit a copy of this spec for each new machine, and each reading of the group.
  std::function<void(GroupSpec&)> vary;
  std::function<void(Group&)> amend;
};

}  // namespace nodetide::simulated
