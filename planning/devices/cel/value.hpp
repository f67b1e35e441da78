#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

namespace nodetide {
struct Device;
}

namespace nodetide::cel {

// `Domains` is device.attributes or device.capacity, and `Domain` is one entry of either. Both are maps to a selector,
// but read the device in place.
enum class Type : std::uint8_t {
  Error,
  Null,
  Bool,
  Int,
  Uint,
  Double,
  String,
  List,
  Map,
  Optional,
  Quantity,
  Version,
  Device,
  Domains,
  Domain,
};

std::string_view type_name(Type type);

// Owns nothing: it points into the device, the program or an arena. An error is a value too, since && and || may
// discard it.
struct Value {
  Type type = Type::Null;
  // For domains: they hold capacities, and not attributes.
  bool of_capacity = false;
  // For a quantity: Kubernetes is known to hold it as an integer.
  bool held_as_integer = false;
  // For a quantity: it came from add() or sub().
  bool computed = false;
  // The bits of a number, the thousandths of a quantity, or the count of items.
  std::int64_t number = 0;
  // A string, a version, an error's message, a domain's name, or the device's driver.
  std::string_view text;
  const Value* first_item = nullptr;
  const Device* device = nullptr;

  [[nodiscard]] bool failed() const { return type == Type::Error; }
  [[nodiscard]] bool truth() const { return number != 0; }
  [[nodiscard]] std::uint64_t natural() const { return static_cast<std::uint64_t>(number); }
  [[nodiscard]] double real() const { return std::bit_cast<double>(number); }
  // A list's elements, a map's keys and values in turn, or an optional's content.
  [[nodiscard]] std::span<const Value> items() const { return {first_item, natural()}; }
};

inline Value make_error(std::string_view message) { return {.type = Type::Error, .text = message}; }
inline Value make_bool(bool truth) { return {.type = Type::Bool, .number = truth ? 1 : 0}; }
inline Value make_int(std::int64_t number) { return {.type = Type::Int, .number = number}; }
inline Value make_uint(std::uint64_t bits) { return {.type = Type::Uint, .number = static_cast<std::int64_t>(bits)}; }
inline Value make_double(double real) { return {.type = Type::Double, .number = std::bit_cast<std::int64_t>(real)}; }
inline Value make_string(std::string_view text) { return {.type = Type::String, .text = text}; }
inline Value make_none() { return {.type = Type::Optional}; }

}  // namespace nodetide::cel
