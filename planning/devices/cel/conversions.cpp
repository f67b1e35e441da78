#include <array>
#include <cmath>

#include "planning/devices/cel/functions.hpp"
#include "planning/devices/cel/numbers.hpp"

namespace nodetide::cel {
namespace {

Value cannot_convert(const Call& call, Type to) {
  const std::string_view what = call[0].type == Type::String ? call[0].text : type_name(call[0].type);
  return call.arena.error({"cannot convert ", what, " to ", type_name(to)});
}

// Go allows a plus sign, and from_chars does not.
std::string_view without_plus(std::string_view text) {
  return text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
}

Value convert_to_int(const Call& call) {
  const Value& from = call[0];
  if (from.type == Type::Int || (from.type == Type::Uint && from.number >= 0)) return make_int(from.number);
  if (from.type == Type::Double && std::abs(from.real()) < 0x1p63) {
    return make_int(static_cast<std::int64_t>(from.real()));
  }
  const auto number = from.type == Type::String ? read_number<std::int64_t>(without_plus(from.text)) : std::nullopt;
  return number ? make_int(*number) : cannot_convert(call, Type::Int);
}

Value convert_to_uint(const Call& call) {
  const Value& from = call[0];
  if (from.type == Type::Uint || (from.type == Type::Int && from.number >= 0)) return make_uint(from.natural());
  if (from.type == Type::Double && from.real() >= 0 && from.real() < 0x1p64) {
    return make_uint(static_cast<std::uint64_t>(from.real()));
  }
  const auto number = from.type == Type::String ? read_number<std::uint64_t>(from.text) : std::nullopt;
  return number ? make_uint(*number) : cannot_convert(call, Type::Uint);
}

Value convert_to_double(const Call& call) {
  const Value& from = call[0];
  const auto real = from.type == Type::String ? read_number<double>(without_plus(from.text)) : as_real(from);
  // Go reads NaN only without a sign or a payload.
  if (!real || (std::isnan(*real) && from.text.size() > 3)) return cannot_convert(call, Type::Double);
  return make_double(*real);
}

Value convert_to_bool(const Call& call) {
  for (const std::string_view word : {"true", "True", "TRUE", "t", "T", "1"}) {
    if (call[0].text == word) return make_bool(true);
  }
  for (const std::string_view word : {"false", "False", "FALSE", "f", "F", "0"}) {
    if (call[0].text == word) return make_bool(false);
  }
  return cannot_convert(call, Type::Bool);
}

// As Go's %g: the fewest digits that read back.
std::string format_real(double real) {
  if (std::isnan(real)) return "NaN";
  if (std::isinf(real)) return real > 0 ? "+Inf" : "-Inf";
  const bool plain = real == 0 || (std::abs(real) >= 1e-4 && std::abs(real) < 1e6);
  const std::chars_format format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  std::array<char, 32> buffer{};
  return {buffer.begin(), std::to_chars(buffer.begin(), buffer.end(), real, format).ptr};
}

constexpr auto conversion_table = std::to_array<Function>({
    {"int", "*", convert_to_int},
    {"uint", "*", convert_to_uint},
    {"double", "*", convert_to_double},
    {"bool", "s", convert_to_bool},
    {"bool", "b", [](const Call& call) { return call[0]; }},
    {"string", "*", [](const Call& call) { return to_text(call[0], call.arena); }},
    {"dyn", "*", [](const Call& call) { return call[0]; }},
});

}  // namespace

std::span<const Function> conversion_functions() { return conversion_table; }

std::optional<double> as_real(const Value& value) {
  if (value.type == Type::Int) return static_cast<double>(value.number);
  if (value.type == Type::Uint) return static_cast<double>(value.natural());
  return value.type == Type::Double ? std::optional(value.real()) : std::nullopt;
}

Value to_text(const Value& value, Arena& arena) {
  if (value.type == Type::String) return value;
  if (value.type == Type::Bool) return make_string(value.truth() ? "true" : "false");
  if (value.type == Type::Int) return make_string(arena.keep(std::to_string(value.number)));
  if (value.type == Type::Uint) return make_string(arena.keep(std::to_string(value.natural())));
  if (value.type == Type::Double) return make_string(arena.keep(format_real(value.real())));
  return arena.error({"cannot convert ", type_name(value.type), " to string"});
}

}  // namespace nodetide::cel
