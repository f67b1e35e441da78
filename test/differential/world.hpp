#pragma once

#include <string>
#include <vector>

#include "messages/protocol/events.hpp"
#include "test/differential/dice.hpp"

namespace nodetide::test::generated {

inline constexpr int node_count = 6;
inline constexpr int claim_count = 14;
// The RuntimeClass that gives a pod overhead, which admission accepts from nowhere else.
inline const std::string sandbox_class = "sandbox";
// Most pods, and the claims that pods share, are in the first.
inline const std::vector<std::string> namespace_names{"one", "two", "three"};
// What 1.36 turns on and 1.34 does not, first without consumable capacity.
inline const std::string whole_device_gates =
    "DRAPartitionableDevices=true,DRADeviceTaints=true,DRAExtendedResource=true";
inline const std::string all_device_gates = whole_device_gates + ",DRAConsumableCapacity=true";
// A device class serves it on nodes that have no device plugin for it.
inline const std::string served_resource = "example.com/accel";

struct Manifest {
  Source source = Source::Pods;
  ObjectName id;
  // Without its name, which `id` gives.
  Text body;
  // Written afterwards, where creation discards it.
  Text status;
  // Deleted, but held back by a finalizer.
  bool terminating = false;
  // The pod that this claim was made for.
  std::string owner;
};

struct World {
  // In order of creation, probes included.
  std::vector<Manifest> manifests;
  // The pods that have no node.
  std::vector<ObjectName> probes;
  // In a world of devices, what each probe asks of them.
  std::vector<Text> wishes;
  // The scheduler's --feature-gates.
  std::string gates;
};

// A larger number of probes only adds to the same world.
World generate_world(Seed seed, int probes);
// Here only devices stand between a probe and a node.
World generate_device_world(Seed seed, int probes);

inline std::string node_name(int index) { return "n" + std::to_string(index); }
inline std::string claim_name(int index) { return "c" + std::to_string(index); }
inline Text some_node(Dice& dice) { return quote(node_name(dice.between(0, node_count - 1))); }
Text node_selector(Dice& dice);

void add_storage(Dice& dice, World& world);
// With the volume that it is bound to, if any.
void add_claim(Dice& dice, World& world, const ObjectName& id, const std::string& owner = {});
void add_pod(Dice& dice, World& world, const std::string& name, bool probe);

// What 1.34 cannot referee in every world.
struct DeviceFeatures {
  // With consumable capacity on, it crashes on a request whose devices are in several slices.
  bool shares = false;
  // Of a pod with claims it asks devices even for a resource that the node's device plugin serves.
  bool plugins = false;
};
// Classes, nodes, slices, and the pods and claims that hold devices. Returns the allocated claims that pods may share.
std::vector<std::string> add_devices(Dice& dice, World& world, DeviceFeatures features);
// With `served` of the extended resource, unless that is empty.
Text device_pod(const Text& node, const std::vector<Text>& uses, const Text& served);

}  // namespace nodetide::test::generated
