#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "providers/kubernetes/kinds.hpp"
#include "providers/kubernetes/pod_placement.hpp"

namespace nodetide::kubernetes {
namespace {

// The API's own limits. They bound the search for devices, and a file need not obey them.
constexpr int most_slice_devices = 128;
constexpr int most_claim_entries = 32;
constexpr int most_alternatives = 8;

void read_at_most(int most, OnDemandJson list, Visit<OnDemandJson> visit) {
  int seen = 0;
  list.elements([&](OnDemandJson element) {
    if (++seen <= most) visit(element);
  });
  if (seen > most) list.expected(fmt::format("a list of at most {}", most));
}

Millis read_millis(OnDemandJson value) {
  const std::optional<Millis> amount = exact_millis(value.quantity());
  if (!amount || amount->value < 0) value.expected("an amount from 0 to 9P in whole thousandths");
  return std::max(amount.value_or(Millis()), Millis());
}

DeviceAmounts read_device_amounts(OnDemandJson value) {
  DeviceAmounts amounts;
  value.members([&](std::string_view name, OnDemandJson field) { amounts[std::string(name)] = read_millis(field); });
  return amounts;
}

// An entry of sharedCounters or of consumesCounters.
void read_counter_set(OnDemandJson value, FlatMap<std::string, DeviceAmounts>& sets) {
  std::string name;
  DeviceAmounts counters;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "name" || key == "counterSet") name = field.text();
    if (key != "counters") return;
    field.members([&](std::string_view counter, OnDemandJson entry) {
      entry.member("value", [&](OnDemandJson amount) { counters[std::string(counter)] = read_millis(amount); });
    });
  });
  sets[name] = std::move(counters);
}

std::vector<std::string> read_selectors(OnDemandJson list) {
  std::vector<std::string> expressions;
  read_at_most(most_claim_entries, list, [&](OnDemandJson selector) {
    std::string& expression = expressions.emplace_back();
    selector.member("cel", [&](OnDemandJson cel) { expression = cel.text_at("expression"); });
    if (expression.empty()) selector.expected("a CEL selector");
  });
  return expressions;
}

// The members that say which nodes can use a slice, or one device of it.
void read_reach(std::string_view key, OnDemandJson value, std::optional<DeviceReach>& reach) {
  const std::string_view node = key == "nodeName" ? value.text() : "";
  if (!node.empty()) reach = DeviceReach{NodeName(std::string(node))};
  if (key == "nodeSelector") reach = DeviceReach{.selector = read_node_selector(value)};
  if (key == "allNodes" && value.boolean()) reach = DeviceReach{};
}

DeviceAttribute read_attribute(OnDemandJson value) {
  std::optional<DeviceAttribute> attribute;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "int") attribute = {AttributeKind::Int, std::to_string(field.integer())};
    if (key == "bool") attribute = {AttributeKind::Bool, field.boolean() ? "true" : "false"};
    if (key == "string") attribute = {AttributeKind::String, std::string(field.text())};
    if (key == "version") attribute = {AttributeKind::Version, std::string(field.text())};
  });
  if (!attribute) value.expected("an int, a bool, a string or a version");
  return attribute.value_or(DeviceAttribute());
}

RequestPolicy read_request_policy(OnDemandJson value) {
  RequestPolicy policy;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "default") policy.usual = read_millis(field);
    if (key == "validValues") field.elements([&](OnDemandJson each) { policy.values.push_back(read_millis(each)); });
    if (key != "validRange") return;
    field.members([&](std::string_view bound, OnDemandJson amount) {
      if (bound == "min") policy.min = read_millis(amount);
      if (bound == "max") policy.max = read_millis(amount);
      if (bound == "step") policy.step = read_millis(amount);
    });
  });
  return policy;
}

// Effects other than these two are only information.
void read_device_taint(OnDemandJson value, std::vector<Taint>& taints) {
  Taint taint;
  std::string_view effect;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "key") taint.key = field.text();
    if (key == "value") taint.value = field.text();
    if (key == "effect") effect = field.text();
  });
  if ((effect == "NoSchedule" || effect == "NoExecute") && parse_name(effect, taint.effect))
    taints.push_back(std::move(taint));
}

Device read_device(OnDemandJson value) {
  Device device;
  const auto read_capacity = [&](std::string_view name, OnDemandJson capacity) {
    capacity.members([&](std::string_view key, OnDemandJson field) {
      if (key == "value") device.capacity[std::string(name)] = read_millis(field);
      if (key == "requestPolicy") device.policies[std::string(name)] = read_request_policy(field);
    });
  };
  const auto add_attribute = [&](std::string_view name, OnDemandJson attribute) {
    device.attributes[std::string(name)] = read_attribute(attribute);
  };
  const auto add_counters = [&](OnDemandJson set) { read_counter_set(set, device.counters); };
  const auto add_taint = [&](OnDemandJson taint) { read_device_taint(taint, device.taints); };
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "name") device.name = field.text();
    if (key == "attributes") field.members(add_attribute);
    if (key == "capacity") field.members(read_capacity);
    if (key == "allowMultipleAllocations") device.shareable = field.boolean();
    if (key == "bindsToNode") device.binds_to_node = field.boolean();
    if (key == "consumesCounters") field.elements(add_counters);
    if (key == "taints") field.elements(add_taint);
    // Such a device also takes CPU or memory from its node.
    if (key.starts_with("nodeAllocatableResource")) field.expected("supported");
    read_reach(key, field, device.reach);
  });
  return device;
}

template <class Value>
void qualify_keys(FlatMap<std::string, Value>& map, std::string_view driver) {
  FlatMap<std::string, Value> qualified;
  for (const auto& [name, value] : map) qualified[qualified_name(driver, name)] = value;
  map = std::move(qualified);
}

DeviceSlice read_slice(OnDemandJson root, Metadata& metadata) {
  DeviceSlice slice;
  std::optional<DeviceReach> reach;
  const auto read_pool = [&](std::string_view key, OnDemandJson value) {
    if (key == "name") slice.pool = value.text();
    if (key == "generation") slice.generation = value.integer();
    if (key == "resourceSliceCount") slice.pool_slices = value.integer();
  };
  const auto add_device = [&](OnDemandJson device) { slice.devices.push_back(read_device(device)); };
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    if (key == "driver") slice.driver = value.text();
    if (key == "pool") value.members(read_pool);
    if (key == "devices") read_at_most(most_slice_devices, value, add_device);
    if (key == "sharedCounters") value.elements([&](OnDemandJson set) { read_counter_set(set, slice.counter_sets); });
    read_reach(key, value, reach);
  };
  read_object(root, metadata, {.spec = spec});
  // With none that nodetide knows, it is for no node.
  slice.reach = reach.value_or(DeviceReach{.selector = NodeSelector{}});
  for (Device& device : slice.devices) {
    qualify_keys(device.attributes, slice.driver);
    qualify_keys(device.capacity, slice.driver);
    qualify_keys(device.policies, slice.driver);
  }
  return slice;
}

DeviceClass read_device_class(OnDemandJson root, Metadata& metadata) {
  DeviceClass device_class;
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    if (key == "selectors") device_class.selectors = read_selectors(value);
    if (key == "extendedResourceName") device_class.extended_resource = value.text();
  };
  read_object(root, metadata, {.spec = spec});
  device_class.created = metadata.created;
  return device_class;
}

// The API takes 0 for 1, and has no upper limit. The cap keeps sums from overflowing.
std::int64_t read_device_count(OnDemandJson value) {
  const std::int64_t count = value.integer();
  if (count < 0) value.expected("1 or more");
  return std::clamp<std::int64_t>(count, 1, std::int64_t{1} << 40U);
}

DeviceAlternative read_alternative(OnDemandJson value) {
  DeviceAlternative alternative;
  bool all = false;
  const auto add_toleration = [&](OnDemandJson each) { read_toleration(each, alternative.tolerations); };
  const auto read_amounts = [&](OnDemandJson amounts) { alternative.capacity = read_device_amounts(amounts); };
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "name") alternative.name = field.text();
    if (key == "deviceClassName") alternative.device_class = field.text();
    if (key == "selectors") alternative.selectors = read_selectors(field);
    if (key == "allocationMode") all = read_choice(field, "All", "ExactCount");
    if (key == "count") alternative.count = read_device_count(field);
    if (key == "adminAccess") alternative.admin = field.boolean();
    if (key == "tolerations") field.elements(add_toleration);
    if (key == "capacity") field.member("requests", read_amounts);
  });
  if (all) alternative.count.reset();
  return alternative;
}

DeviceRequest read_device_request(OnDemandJson value) {
  DeviceRequest request;
  const auto add = [&](OnDemandJson alternative) { request.alternatives.push_back(read_alternative(alternative)); };
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "name") request.name = field.text();
    if (key == "exactly") add(field);
    if (key == "firstAvailable") read_at_most(most_alternatives, field, add);
  });
  if (request.alternatives.empty()) value.expected("a request with exactly or firstAvailable");
  return request;
}

DeviceConstraint read_constraint(OnDemandJson value) {
  DeviceConstraint constraint;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "requests") constraint.requests = field.texts();
    if (key == "matchAttribute" || key == "distinctAttribute") constraint.attribute = field.text();
    constraint.distinct = constraint.distinct || key == "distinctAttribute";
  });
  if (constraint.attribute.empty()) value.expected("a constraint with matchAttribute or distinctAttribute");
  return constraint;
}

Shared<DeviceClaimSpec> read_claim_devices(OnDemandJson value) {
  DeviceClaimSpec spec;
  const auto add_request = [&](OnDemandJson each) { spec.requests.push_back(read_device_request(each)); };
  const auto add_constraint = [&](OnDemandJson each) { spec.constraints.push_back(read_constraint(each)); };
  value.members([&](std::string_view key, OnDemandJson list) {
    if (key == "requests") read_at_most(most_claim_entries, list, add_request);
    if (key == "constraints") read_at_most(most_claim_entries, list, add_constraint);
  });
  return share(std::move(spec));
}

AllocatedDevice read_allocated_device(OnDemandJson value) {
  AllocatedDevice allocated;
  DeviceAmounts consumed;
  bool shared = false;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "driver") allocated.driver = field.text();
    if (key == "pool") allocated.pool = field.text();
    if (key == "device") allocated.device = field.text();
    if (key == "adminAccess") allocated.admin = field.boolean();
    if (key == "consumedCapacity") consumed = read_device_amounts(field);
    shared = shared || key == "shareID";
  });
  qualify_keys(consumed, allocated.driver);
  if (shared) allocated.share = std::move(consumed);
  return allocated;
}

Shared<DeviceAllocation> read_allocation(OnDemandJson value) {
  DeviceAllocation allocation;
  const auto add = [&](OnDemandJson result) { allocation.devices.push_back(read_allocated_device(result)); };
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "devices") field.member("results", [&](OnDemandJson results) { results.elements(add); });
    if (key == "nodeSelector") allocation.nodes = read_node_selector(field);
  });
  return share(std::move(allocation));
}

DeviceClaim read_device_claim(OnDemandJson root, Metadata& metadata) {
  DeviceClaim claim;
  bool for_pods = false;
  bool for_others = false;
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    if (key == "devices") claim.spec = read_claim_devices(value);
  };
  const auto status = [&](std::string_view key, OnDemandJson value) {
    if (key == "allocation") claim.allocation = read_allocation(value);
    if (key == "reservedFor")
      value.elements([&](OnDemandJson user) { (user.text_at("resource") == "pods" ? for_pods : for_others) = true; });
  };
  read_object(root, metadata, {.spec = spec, .status = status});
  if (metadata.controller.kind == "Pod") claim.owner = metadata.controller.name;
  claim.pinned = claim.allocation && (for_others || (!for_pods && claim.owner.empty()));
  claim.deleting = metadata.deleted.has_value();
  return claim;
}

DeviceClaimTemplate read_claim_template(OnDemandJson root, Metadata& metadata) {
  DeviceClaimTemplate claim_template;
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    if (key == "spec")
      value.member("devices", [&](OnDemandJson devices) { claim_template.spec = read_claim_devices(devices); });
  };
  read_object(root, metadata, {.spec = spec});
  return claim_template;
}

}  // namespace

std::span<const KindReader> device_readers() {
  static constexpr std::array readers{
      kind_reader<Source::DeviceClasses, read_device_class>,
      kind_reader<Source::DeviceSlices, read_slice>,
      kind_reader<Source::DeviceClaims, read_device_claim>,
      kind_reader<Source::DeviceClaimTemplates, read_claim_template>,
  };
  return readers;
}

}  // namespace nodetide::kubernetes
