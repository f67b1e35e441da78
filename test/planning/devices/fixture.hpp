#pragma once

#include <string>
#include <vector>

#include "planning/fit/fit.hpp"
#include "test/support/builders.hpp"

// Devices of one driver, and a class "gpu" that selects them all.
namespace nodetide::test::devices {

inline const std::string driver = "gpu.acme.io";
inline const NodeName home("n");

inline Millis units(std::int64_t amount) { return Millis(amount * 1000); }

// Named d0, d1 and so on, with their number as the attribute "index".
inline std::vector<Device> several(int count, const Device& like = {}) {
  std::vector<Device> devices(static_cast<std::size_t>(count), like);
  for (int index = 0; Device & device : devices) {
    device.name = "d" + std::to_string(index);
    device.attributes[driver + "/index"] = {AttributeKind::Int, std::to_string(index++)};
  }
  return devices;
}

// With the attribute "parent", which is also the counter set that it draws on, if it has any cores.
inline Device part_of(const std::string& parent, const std::string& name, int cores = 0) {
  Device device{.name = name, .attributes = {{driver + "/parent", {AttributeKind::String, parent}}}};
  if (cores > 0) device.counters[parent] = {{"cores", units(cores)}};
  return device;
}

inline Device shareable(int memory) { return {.capacity = {{driver + "/memory", units(memory)}}, .shareable = true}; }

// Of the pool "p" on the node "n".
inline DeviceSlice slice_of(std::vector<Device> devices, const std::string& name = "s", int of = 1) {
  return {.id = {.name = name},
          .driver = driver,
          .pool = "p",
          .pool_slices = of,
          .reach = {home},
          .devices = std::move(devices)};
}

// As 1.36 has them: the devices in one slice, and in another the sets "a" and "b" of 4 cores each.
inline std::vector<DeviceSlice> partitioned(std::vector<Device> devices) {
  DeviceSlice counters = slice_of({}, "counters", 2);
  counters.counter_sets = {{"a", {{"cores", units(4)}}}, {"b", {{"cores", units(4)}}}};
  return {counters, slice_of(std::move(devices), "s", 2)};
}

inline DeviceAlternative gpus(std::optional<std::int64_t> count, const std::string& selector = {}) {
  DeviceAlternative asked{.device_class = "gpu", .count = count};
  if (!selector.empty()) asked.selectors.push_back("cel.bind(own, device.attributes[device.driver], " + selector + ")");
  return asked;
}

// One request for each.
inline DeviceClaimSpec asking(const std::vector<DeviceAlternative>& each,
                              std::vector<DeviceConstraint> constraints = {}) {
  DeviceClaimSpec spec{.constraints = std::move(constraints)};
  spec.requests.reserve(each.size());
  for (const DeviceAlternative& asked : each)
    spec.requests.push_back({"r" + std::to_string(spec.requests.size()), {asked}});
  return spec;
}

inline Shared<PodShape> owning(const DeviceClaimSpec& spec) {
  return a_shape("own").with(
      [&](PodShape& shape) { shape.device_claims = {{.name = "c", .claim_template = "t", .spec = share(spec)}}; });
}

inline Shared<PodShape> sharing(const std::string& claim) {
  return a_shape("shared").with([&](PodShape& shape) { shape.device_claims = {{.name = "c", .shared = claim}}; });
}

inline AllocatedDevice whole(const std::string& device) { return {driver, "p", device}; }

// It is usable on "n" alone.
inline DeviceClaim allocated(const std::string& name, std::vector<AllocatedDevice> devices, bool pinned = false) {
  const NodeSelector only_home{{{.fields = {{"metadata.name", Operator::In, {home.value}}}}}};
  return {.id = {"default", name},
          .spec = share(asking({gpus(std::ssize(devices))})),
          .allocation = share(DeviceAllocation{std::move(devices), only_home}),
          .pinned = pinned};
}

// With the nodes "n" and "m". The class serves the extended resource acme.io/gpu.
inline Cluster cluster_with(const std::vector<DeviceSlice>& slices) {
  Cluster cluster;
  cluster.put_node(a_node("n"));
  cluster.put_node(a_node("m"));
  cluster.put(share(DeviceClass{{.name = "gpu"}, {"device.driver == 'gpu.acme.io'"}, "acme.io/gpu"}));
  for (const DeviceSlice& slice : slices) cluster.put(share(slice));
  return cluster;
}

// "fits", or why not.
inline std::string verdict_on(Cluster& cluster, const Shared<PodShape>& shape, const NodeName& node = home) {
  const auto rejection = Fit(cluster, shape).explain(*cluster.find(node));
  return rejection ? rejection->detail : "fits";
}

}  // namespace nodetide::test::devices
