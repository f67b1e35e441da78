#pragma once

#include "messages/model/devices.hpp"

// What pods ask of devices, and what they have been given.
namespace nodetide {

// A request's `exactly`, or one of its `firstAvailable`.
struct DeviceAlternative {
  // Empty for `exactly`.
  std::string name;
  std::string device_class;
  std::vector<std::string> selectors;
  // No value means all that match.
  std::optional<std::int64_t> count = 1;
  bool admin = false;
  // Its names are as written, since their domain depends on the device.
  DeviceAmounts capacity;
  std::vector<Toleration> tolerations;
  static constexpr std::size_t original_fields = 7;
  NODETIDE_STORED_RECORD(DeviceAlternative, "DeviceAlternative", (name, "name"), (device_class, "device_class"),
                         (selectors, "selectors"), (count, "count"), (admin, "admin"), (capacity, "capacity"),
                         (tolerations, "tolerations"));
};

struct DeviceRequest {
  std::string name;
  // In order of preference.
  std::vector<DeviceAlternative> alternatives;
  static constexpr std::size_t original_fields = 2;
  NODETIDE_STORED_RECORD(DeviceRequest, "DeviceRequest", (name, "name"), (alternatives, "alternatives"));
};

struct DeviceConstraint {
  // Each is "request" or "request/alternative". None means all.
  std::vector<std::string> requests;
  std::string attribute;
  // The devices must all differ in it. Otherwise they must all agree.
  bool distinct = false;
  static constexpr std::size_t original_fields = 3;
  NODETIDE_STORED_RECORD(DeviceConstraint, "DeviceConstraint", (requests, "requests"), (attribute, "attribute"),
                         (distinct, "distinct"));
};

struct DeviceClaimSpec {
  std::vector<DeviceRequest> requests;
  std::vector<DeviceConstraint> constraints;
  static constexpr std::size_t original_fields = 2;
  NODETIDE_STORED_RECORD(DeviceClaimSpec, "DeviceClaimSpec", (requests, "requests"), (constraints, "constraints"));
};

struct AllocatedDevice {
  std::string driver;
  std::string pool;
  std::string device;
  // Admin access takes nothing from other claims.
  bool admin = false;
  // Set if it is only a share of the device.
  std::optional<DeviceAmounts> share;
  NODETIDE_STORED_RECORD(AllocatedDevice, "AllocatedDevice", (driver, "driver"), (pool, "pool"), (device, "device"),
                         (admin, "admin"), (share, "share"));
};

struct DeviceAllocation {
  std::vector<AllocatedDevice> devices;
  // Where its pods may run. No value means anywhere.
  std::optional<NodeSelector> nodes;
  NODETIDE_STORED_RECORD(DeviceAllocation, "DeviceAllocation", (devices, "devices"), (nodes, "nodes"));
};

// A ResourceClaim.
struct DeviceClaim {
  ObjectName id;
  // Never null.
  Shared<DeviceClaimSpec> spec = share(DeviceClaimSpec{});
  // The pod that it was generated for, if any.
  std::string owner;
  Shared<DeviceAllocation> allocation;
  // It is not reserved for pods alone, so its allocation outlasts them.
  bool pinned = false;
  bool deleting = false;
  Impediment problem;
  NODETIDE_STORED_RECORD(DeviceClaim, "DeviceClaim", (id, "id"), (spec, "spec"), (owner, "owner"),
                         (allocation, "allocation"), (pinned, "pinned"), (deleting, "deleting"), (problem, "problem"));
};

// A ResourceClaimTemplate.
struct DeviceClaimTemplate {
  ObjectName id;
  // Never null.
  Shared<DeviceClaimSpec> spec = share(DeviceClaimSpec{});
  Impediment problem;
  NODETIDE_STORED_RECORD(DeviceClaimTemplate, "DeviceClaimTemplate", (id, "id"), (spec, "spec"), (problem, "problem"));
};

// An entry of a pod's resourceClaims. It names a claim, which pods may share, or a template for a claim of its own.
struct DeviceClaimUse {
  std::string name;
  std::string shared;
  std::string claim_template;
  // That of the pod's own claim. The core fills it in, because upstream's role may not read templates.
  Shared<DeviceClaimSpec> spec;
  static constexpr std::size_t original_fields = 4;
  NODETIDE_STORED_RECORD(DeviceClaimUse, "DeviceClaimUse", (name, "name"), (shared, "shared"),
                         (claim_template, "claim_template"), (spec, "spec"));
};

}  // namespace nodetide
