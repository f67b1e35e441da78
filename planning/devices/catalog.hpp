#pragma once

#include <vector>

#include "messages/protocol/sources.hpp"
#include "planning/cluster/cow_map.hpp"
#include "planning/devices/cel/selector.hpp"
#include "planning/devices/pools.hpp"

namespace nodetide {

// The device classes, and the pools that ResourceSlices add up to. A copy takes constant time.
class DeviceCatalog {
 public:
  struct Class {
    Shared<DeviceClass> object;
    std::vector<cel::Selector> selectors;
  };
  // Driver and pool.
  using PoolId = std::pair<std::string, std::string>;

  void put_class(const Shared<DeviceClass>& device_class);
  void erase_class(const std::string& name) { classes_.erase(name); }
  // Adds, replaces, or with a null slice removes. Returns the nodes whose own pools may have changed.
  std::vector<NodeName> set_slice(const std::string& name, const Shared<DeviceSlice>& slice);
  void save(std::vector<Object>& objects) const;

  // Both are null if there is none.
  [[nodiscard]] const Class* find_class(const std::string& name) const { return classes_.find(name); }
  [[nodiscard]] const Class* class_serving(std::string_view extended_resource) const;

  [[nodiscard]] std::vector<Shared<DevicePool>> local_pools(const NodeName& node) const;
  // Those that several nodes can use.
  [[nodiscard]] const CowMap<PoolId, Shared<DevicePool>>& shared_pools() const { return shared_; }

  // Makes these the node's own pools, and adds the extended resources that they serve to its allocatable.
  void equip(Node& node, std::vector<Shared<DevicePool>> pools) const;

 private:
  void reassemble(const PoolId& id, std::vector<NodeName>& changed);

  CowMap<std::string, Class> classes_;
  CowMap<std::string, Shared<DeviceSlice>> slices_;
  // These point at what `slices_` keeps alive.
  CowMap<std::pair<PoolId, std::string>, const DeviceSlice*> slices_by_pool_;
  CowMap<PoolId, NodeName> homes_;
  CowMap<std::pair<NodeName, PoolId>, Shared<DevicePool>> local_;
  CowMap<PoolId, Shared<DevicePool>> shared_;
};

// The first verdict that is no match, or else a match.
cel::Verdict test_all(const std::vector<cel::Selector>& selectors, std::string_view driver, const Device& device);

// Every class serves the extended resource that is named like this and then like the class.
inline constexpr std::string_view class_resource_prefix = "deviceclass.resource.kubernetes.io/";

}  // namespace nodetide
