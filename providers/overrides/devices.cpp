#include "providers/overrides/devices.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/text.hpp"
#include "support/text/syntax.hpp"

namespace nodetide::overrides {
namespace {

constexpr std::size_t most_device_entries = 32;
constexpr int most_devices_of_entry = 128;

// A plain value has the type that it looks like. A ResourceSlice's own form, such as {version: 1.2.0}, says which.
DeviceAttribute read_declared_attribute(const Field& field) {
  const bool plain = field.is_text();
  if (!plain) field.allow_keys({"int", "bool", "string", "version"});
  if (!plain && field.keys().size() != 1) field.refuse("expected a value, or one of int, bool, string and version with a value");
  const std::string type = plain ? "" : field.keys().front();
  const Field value = plain ? field : field[type];
  const std::string text = value.text();
  const std::optional<std::int64_t> number = parse_integer(text);
  if (type == "int" && !number) value.refuse("expected a whole number");
  if (number && (plain || type == "int")) return {AttributeKind::Int, std::to_string(*number)};
  if (type == "bool" || (plain && (text == "true" || text == "false")))
    return {AttributeKind::Bool, value.boolean() ? "true" : "false"};
  return {type == "version" ? AttributeKind::Version : AttributeKind::String, text};
}

Millis read_declared_capacity(const Field& field) {
  const std::optional<Quantity> quantity = Quantity::parse((field.is_text() ? field : field["value"]).text());
  const std::optional<Millis> amount = quantity ? exact_millis(*quantity) : std::nullopt;
  if (!amount || amount->value < 0) field.refuse("expected a quantity, such as 80Gi");
  return *amount;
}

}  // namespace

std::vector<DevicePool> read_devices(const Field& list) {
  std::vector<DevicePool> pools;
  for (const Field& entry : list.items(most_device_entries)) {
    entry.allow_keys({"driver", "count", "attributes", "capacity", "allowMultipleAllocations"});
    const std::string driver = entry["driver"].text_or("");
    if (!is_qualified_name(driver + "/name")) entry["driver"].refuse("expected a driver's name, such as gpu.nvidia.com");
    Device device{.shareable = entry["allowMultipleAllocations"].present() && entry["allowMultipleAllocations"].boolean()};
    for (const std::string& name : entry["attributes"].keys())
      device.attributes[qualified_name(driver, name)] = read_declared_attribute(entry["attributes"][name]);
    for (const std::string& name : entry["capacity"].keys())
      device.capacity[qualified_name(driver, name)] = read_declared_capacity(entry["capacity"][name]);

    const auto known = std::ranges::find(pools, driver, &DevicePool::driver);
    DevicePool& pool = known != pools.end() ? *known : pools.emplace_back(DevicePool{.driver = driver});
    for (int left = entry["count"].present() ? entry["count"].integer(1, most_devices_of_entry) : 1; left > 0; --left) {
      device.name = fmt::format("device-{}", pool.devices.size());
      pool.devices.push_back(device);
    }
  }
  return pools;
}

}  // namespace nodetide::overrides
