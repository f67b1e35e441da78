#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/model/ids.hpp"
#include "messages/model/impediment.hpp"
#include "messages/model/quantity.hpp"
#include "messages/model/selector.hpp"
#include "messages/model/shared.hpp"
#include "messages/model/taint.hpp"
#include "messages/model/time.hpp"

// The devices that drivers publish for Dynamic Resource Allocation.
namespace nodetide {

// An amount of a device's capacity, or of a counter that devices share, in thousandths.
using Millis = Id<std::int64_t, struct MillisTag>;
// By name. A capacity's name always has its domain: "gpu.nvidia.com/memory".
using DeviceAmounts = FlatMap<std::string, Millis>;

NODETIDE_STORED_ENUM(AttributeKind, (Int, "Int"), (Bool, "Bool"), (String, "String"), (Version, "Version"));

struct DeviceAttribute {
  AttributeKind kind = AttributeKind::String;
  // "-4", "true", "h100" or "1.2.0".
  std::string text;
  static constexpr std::size_t original_fields = 2;
  NODETIDE_STORED_RECORD(DeviceAttribute, "DeviceAttribute", (kind, "kind"), (text, "text"));
};

// How a request for part of a capacity is rounded up. It has a list of values, a range, or neither.
struct RequestPolicy {
  // What a request that does not name the capacity takes.
  std::optional<Millis> usual;
  // Ascending.
  std::vector<Millis> values;
  std::optional<Millis> min;
  std::optional<Millis> max;
  std::optional<Millis> step;
  static constexpr std::size_t original_fields = 5;
  NODETIDE_STORED_RECORD(RequestPolicy, "RequestPolicy", (usual, "usual"), (values, "values"), (min, "min"),
                         (max, "max"), (step, "step"));
};

// The nodes that can use a device. With neither field set, all can.
struct DeviceReach {
  NodeName node;
  std::optional<NodeSelector> selector;

  [[nodiscard]] bool includes(const NodeName& name, const Labels& labels) const {
    return node.empty() ? !selector || selector->matches(name, labels) : node == name;
  }
  static constexpr std::size_t original_fields = 2;
  NODETIDE_STORED_RECORD(DeviceReach, "DeviceReach", (node, "node"), (selector, "selector"));
};

struct Device {
  std::string name;
  // Every name has its domain: "gpu.nvidia.com/type".
  FlatMap<std::string, DeviceAttribute> attributes;
  DeviceAmounts capacity;
  // Several requests may each take part of its capacity.
  bool shareable = false;
  FlatMap<std::string, RequestPolicy> policies;
  // What it draws from each counter set of its pool while it is allocated.
  FlatMap<std::string, DeviceAmounts> counters;
  std::vector<Taint> taints;
  // Set if its slice leaves this to each device.
  std::optional<DeviceReach> reach;
  // A claim that gets it may be used only on the node that it was allocated for.
  bool binds_to_node = false;
  static constexpr std::size_t original_fields = 9;
  NODETIDE_STORED_RECORD(Device, "Device", (name, "name"), (attributes, "attributes"), (capacity, "capacity"),
                         (shareable, "shareable"), (policies, "policies"), (counters, "counters"), (taints, "taints"),
                         (reach, "reach"), (binds_to_node, "binds_to_node"));
};

// A name without a domain belongs to the driver's.
std::string qualified_name(std::string_view driver, std::string_view name);
// No value unless thousandths hold it exactly.
std::optional<Millis> exact_millis(Quantity quantity);

// A ResourceSlice.
struct DeviceSlice {
  ObjectName id;
  std::string driver;
  std::string pool;
  std::int64_t generation = 0;
  // How many slices the pool has in this generation.
  std::int64_t pool_slices = 1;
  DeviceReach reach;
  std::vector<Device> devices;
  FlatMap<std::string, DeviceAmounts> counter_sets;
  Impediment problem;
  NODETIDE_STORED_RECORD(DeviceSlice, "DeviceSlice", (id, "id"), (driver, "driver"), (pool, "pool"),
                         (generation, "generation"), (pool_slices, "pool_slices"), (reach, "reach"),
                         (devices, "devices"), (counter_sets, "counter_sets"), (problem, "problem"));
};

// The newest slices of one pool, taken together.
struct DevicePool {
  std::string driver;
  std::string name;
  std::vector<Device> devices;
  FlatMap<std::string, DeviceAmounts> counter_sets;
  // It is incomplete or invalid, and so offers nothing.
  Impediment problem;
  // It is not published, but comes from a node template. Each node that is given it has its own.
  bool expected = false;
  static constexpr std::size_t original_fields = 6;
  NODETIDE_STORED_RECORD(DevicePool, "DevicePool", (driver, "driver"), (name, "name"), (devices, "devices"),
                         (counter_sets, "counter_sets"), (problem, "problem"), (expected, "expected"));
};

// The pools that only one node can use.
struct NodeDevices {
  // In the order of driver and name.
  std::vector<Shared<DevicePool>> pools;
  // The extended resources in the node's allocatable that these devices serve, and no device plugin.
  std::vector<std::string> served;
  // Whole GPUs, by driver.
  FlatMap<std::string, std::int64_t> gpus;
  NODETIDE_STORED_RECORD(NodeDevices, "NodeDevices", (pools, "pools"), (served, "served"), (gpus, "gpus"));
};

struct DeviceClass {
  ObjectName id;
  // CEL expressions, which must all hold.
  std::vector<std::string> selectors;
  std::string extended_resource;
  Time created;
  Impediment problem;
  NODETIDE_STORED_RECORD(DeviceClass, "DeviceClass", (id, "id"), (selectors, "selectors"),
                         (extended_resource, "extended_resource"), (created, "created"), (problem, "problem"));
};

}  // namespace nodetide
