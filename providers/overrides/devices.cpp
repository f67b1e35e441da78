#include "providers/overrides/devices.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/text.hpp"
#include "support/text/syntax.hpp"

namespace nodetide::overrides {
namespace {

constexpr std::size_t most_device_entries = 32;
constexpr int most_devices_of_rule = 256;
// As in a ResourceSlice.
constexpr std::size_t most_device_keys = 32;

bool is_map(const Field& field) {
  try {
    return !field.keys().empty();
  } catch (const InputError&) {
    return false;
  }
}

// Three numbers, and then perhaps a suffix.
bool is_version(std::string_view text) {
  const std::string_view core = text.substr(0, text.find_first_of("-+"));
  const std::vector<std::string_view> numbers = split_list(core, '.');
  return numbers.size() == 3 && std::ranges::count(core, '.') == 2 &&
         std::ranges::all_of(numbers, [](std::string_view number) { return parse_integer(number).has_value(); });
}

// A ResourceSlice's own form, such as {version: 1.2.0}.
DeviceAttribute read_typed_attribute(const Field& field) {
  field.allow_keys({"int", "bool", "string", "version"});
  if (field.keys().size() != 1) field.refuse("give only one of int, bool, string and version");
  const std::string type = field.keys().front();
  const Field value = field[type];
  if (type == "bool") return {AttributeKind::Bool, value.boolean() ? "true" : "false"};
  const std::string text = value.text();
  if (type == "string") return {AttributeKind::String, text};
  if (type == "version") {
    if (!is_version(text)) value.refuse("expected a version of three numbers, such as 9.0.0");
    return {AttributeKind::Version, text};
  }
  const std::optional<std::int64_t> number = parse_integer(text);
  if (!number) value.refuse("expected a whole number");
  return {AttributeKind::Int, std::to_string(number.value_or(0))};
}

// A plain value is a string, unless it is a whole number, true or false and has no quotes.
DeviceAttribute read_declared_attribute(const Field& field) {
  if (is_map(field)) return read_typed_attribute(field);
  const std::string text = field.text();
  if (field.is_text()) return {AttributeKind::String, text};
  if (const std::optional<std::int64_t> number = parse_integer(text))
    return {AttributeKind::Int, std::to_string(*number)};
  return {text == "true" || text == "false" ? AttributeKind::Bool : AttributeKind::String, text};
}

Millis read_declared_capacity(const Field& field) {
  if (is_map(field)) field.allow_keys({"value"});
  const std::optional<Quantity> quantity = Quantity::parse((is_map(field) ? field["value"] : field).text());
  const Millis amount = exact_millis(quantity.value_or(Quantity())).value_or(Millis(-1));
  if (!quantity || amount.value < 0) field.refuse("expected a quantity from 0 to 9P, such as 80Gi");
  return amount;
}

template <class Value>
FlatMap<std::string, Value> read_device_keys(const Field& map, const std::string& driver, Value (*read)(const Field&)) {
  const std::vector<std::string> names = map.keys();
  if (names.size() > most_device_keys) map.refuse(fmt::format("give at most {}", most_device_keys));
  FlatMap<std::string, Value> values;
  for (const std::string& name : names) {
    if (!is_qualified_name(name)) map[name].refuse("not a valid name; write one such as model or example.com/model");
    values[qualified_name(driver, name)] = read(map[name]);
  }
  return values;
}

}  // namespace

std::vector<DevicePool> read_devices(const Field& list) {
  std::vector<DevicePool> pools;
  int total = 0;
  for (const Field& entry : list.items(most_device_entries)) {
    entry.allow_keys({"driver", "count", "attributes", "capacity", "allowMultipleAllocations"});
    const std::string driver = entry["driver"].text_or("");
    if (!is_dns_name(driver, true)) entry["driver"].refuse("expected a driver's name, such as gpu.nvidia.com");
    const Field shareable = entry["allowMultipleAllocations"];
    Device device{.attributes = read_device_keys(entry["attributes"], driver, read_declared_attribute),
                  .capacity = read_device_keys(entry["capacity"], driver, read_declared_capacity),
                  .shareable = shareable.present() && shareable.boolean()};
    const int count = entry["count"].present() ? entry["count"].integer(1, most_devices_of_rule) : 1;
    total += count;
    if (total > most_devices_of_rule)
      entry.refuse(fmt::format("a rule may declare {} devices in all; give fewer", most_devices_of_rule));

    const auto known = std::ranges::find(pools, driver, &DevicePool::driver);
    DevicePool& pool = known != pools.end() ? *known : pools.emplace_back(DevicePool{.driver = driver});
    for (int made = 0; made < count; ++made) {
      device.name = fmt::format("device-{}", pool.devices.size());
      pool.devices.push_back(device);
    }
  }
  return pools;
}

}  // namespace nodetide::overrides
