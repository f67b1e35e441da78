#include "planning/devices/cel/containers.hpp"

#include <cmath>

#include "messages/model/devices.hpp"
#include "planning/devices/cel/functions.hpp"
#include "planning/devices/cel/numbers.hpp"

namespace nodetide::cel {
namespace {

Value read_entry(const Millis& capacity, Arena&) { return make_capacity(capacity.value); }

Value read_entry(const DeviceAttribute& attribute, Arena& arena) {
  arena.spend_on(attribute.text);
  if (attribute.kind == AttributeKind::String) return make_string(attribute.text);
  if (attribute.kind == AttributeKind::Bool) return make_bool(attribute.text == "true");
  if (attribute.kind == AttributeKind::Version) return make_version(attribute.text, arena);
  const auto number = read_number<std::int64_t>(attribute.text);
  return number ? make_int(*number) : arena.error({"not an integer: ", attribute.text});
}

std::string_view domain_of(std::string_view qualified) { return qualified.substr(0, qualified.find('/')); }

// A device has at most 32 entries, and most fail on their length, so a scan beats a search.
template <class Entries>
std::optional<Value> find_entry(const Entries& entries, std::string_view domain, std::string_view name, Arena& arena) {
  arena.spend(entries.size() / 8);
  for (const auto& [qualified, entry] : entries) {
    if (qualified.size() == domain.size() + 1 + name.size() && qualified.ends_with(name) &&
        domain_of(qualified) == domain) {
      return read_entry(entry, arena);
    }
  }
  return std::nullopt;
}

Value make_domain(const Value& domains, std::string_view name) {
  return {.type = Type::Domain, .of_capacity = domains.of_capacity, .text = name, .device = domains.device};
}

template <class Entries>
Value expand_entries(const Entries& entries, const Value& view, Arena& arena) {
  arena.spend(entries.size());
  std::vector<Value> items;
  for (const auto& [qualified, entry] : entries) {
    const std::string_view domain = domain_of(qualified);
    if (view.type == Type::Domains) {
      // Names are sorted, so those of one domain are neighbours.
      if (!items.empty() && items.back().text == domain) continue;
      arena.append(items, make_string(domain));
      arena.append(items, make_domain(view, domain));
    } else if (domain == view.text && domain != qualified) {
      arena.append(items, make_string(std::string_view(qualified).substr(domain.size() + 1)));
      arena.append(items, read_entry(entry, arena));
      if (items.back().failed()) return items.back();
    }
  }
  return arena.keep(Type::Map, std::move(items));
}

Value read_device_field(const Value& device, std::string_view name, Arena& arena) {
  if (!is_device_field(name)) return arena.error({"unknown device field ", name});
  if (name == "driver") return make_string(device.text);
  if (name == "allowMultipleAllocations") return make_bool(device.device->shareable);
  return {.type = Type::Domains, .of_capacity = name == "capacity", .device = device.device};
}

std::optional<Value> find_element(std::span<const Value> list, const Value& index) {
  const std::optional<double> position = as_real(index);
  if (!position || *position != std::trunc(*position) || std::abs(*position) >= 0x1p63) {
    return make_error("a list's index is not an integer");
  }
  if (*position < 0 || *position >= static_cast<double>(list.size())) return std::nullopt;
  return list[static_cast<std::size_t>(*position)];
}

// Where the key is, or the size of `entries`.
std::size_t find_key(std::span<const Value> entries, const Value& key, Arena& arena) {
  if (key.type == Type::Version) halt_on_hashed_version();
  std::size_t at = 0;
  while (at < entries.size() && !equals(entries[at], key, arena).truth()) at += 2;
  return at;
}

}  // namespace

bool is_device_field(std::string_view name) {
  return name == "attributes" || name == "driver" || name == "capacity" || name == "allowMultipleAllocations";
}

Value make_map(std::span<const Value> entries, Arena& arena) {
  std::vector<Value> items;
  for (std::size_t next = 0; next < entries.size(); next += 2) {
    const Value& key = entries[next];
    const std::size_t at = find_key(items, key, arena);
    const bool usable =
        key.type == Type::String || key.type == Type::Int || key.type == Type::Uint || key.type == Type::Bool;
    if (!usable || key.type != entries.front().type) {
      return make_error("a map's keys must be all strings, all ints, all uints or all bools");
    }
    if (at == items.size()) items.resize(at + 2, key);
    items[at + 1] = entries[next + 1];
  }
  return arena.keep(Type::Map, std::move(items));
}

Value expand(const Value& value, Arena& arena) {
  if (value.type != Type::Domains && value.type != Type::Domain) return value;
  return value.of_capacity ? expand_entries(value.device->capacity, value, arena)
                           : expand_entries(value.device->attributes, value, arena);
}

Value range_of(const Value& container, Arena& arena) {
  const Value whole = expand(container, arena);
  if (whole.type == Type::List || whole.failed()) return whole;
  if (whole.type != Type::Map) return arena.error({"a value of type ", type_name(whole.type), " has no elements"});
  std::vector<Value> keys;
  for (std::size_t at = 0; at < whole.items().size(); at += 2) arena.append(keys, whole.items()[at]);
  return arena.keep(Type::List, std::move(keys));
}

std::optional<Value> look_up(const Value& container, const Value& key, Arena& arena) {
  if (container.type == Type::List) return find_element(container.items(), key);
  if (container.type == Type::Map) {
    const std::size_t at = find_key(container.items(), key, arena);
    return at < container.items().size() ? std::optional(container.items()[at + 1]) : std::nullopt;
  }
  if (container.device == nullptr) return std::nullopt;
  if (key.type != Type::String) return arena.error({"a device has no key of type ", type_name(key.type)});
  if (container.type == Type::Device) return read_device_field(container, key.text, arena);
  // Any domain can be read. One that the device lacks is empty.
  if (container.type == Type::Domains) return make_domain(container, key.text);
  return container.of_capacity ? find_entry(container.device->capacity, container.text, key.text, arena)
                               : find_entry(container.device->attributes, container.text, key.text, arena);
}

}  // namespace nodetide::cel
