#include <algorithm>
#include <array>
#include <limits>

#include "messages/model/quantity.hpp"
#include "messages/model/text.hpp"
#include "planning/devices/cel/functions.hpp"

namespace nodetide::cel {
namespace {

Value inexact_quantity() { return make_error("a quantity is too large, or finer than a thousandth"); }

// Kubernetes holds "1000m", "1.5Gi" and "100Ti" as decimals, and isInteger() is then false though they are whole.
// These are the most digits that it holds as an integer before Ki, Mi, Gi, Ti, Pi and Ei.
constexpr std::array<std::size_t, 6> binary_digit_limits{11, 8, 5, 2, 0, 0};

bool spells_an_integer(std::string_view text) {
  const std::size_t end = std::min(text.find_first_not_of("+-.0123456789"), text.size());
  const std::string_view suffix = text.substr(end);
  const std::size_t point = text.find('.');
  const std::size_t decimals = point < end ? end - point - 1 : 0;
  if (suffix.ends_with('i')) {
    return decimals == 0 && end <= binary_digit_limits.at(std::string_view("KMGTPE").find(suffix.front()));
  }
  // It is one if a step of its last digit is whole.
  std::string step = decimals > 0 ? "0." + std::string(decimals - 1, '0') : "";
  return end <= 18 && Quantity::parse(step.append("1").append(suffix)) >= Quantity::parse("1");
}

// False for text that is no quantity, and otherwise its value or true. An error where Kubernetes might disagree.
Value read_quantity(const Call& call, bool needs_value) {
  const std::string_view text = call[0].text;
  call.arena.spend(16 + text.size());
  if (text.empty() || trim(text) != text) return make_bool(false);
  const std::optional<Quantity> quantity = Quantity::parse(text);
  if (!quantity) {
    // Kubernetes reads some texts with no digits, such as "Gi" and "-", as zero.
    const std::string_view unsigned_text = text.substr(text.starts_with('+') || text.starts_with('-') ? 1 : 0);
    const bool doubtful = Quantity::parse(std::string("0").append(unsigned_text)).has_value();
    return doubtful ? call.arena.error({"a quantity has no digits: ", text}) : make_bool(false);
  }
  if (!needs_value) return make_bool(true);
  const std::int64_t thousandths = quantity->milli();
  if (Quantity::parse(std::to_string(thousandths) + "m") != quantity) return inexact_quantity();
  return {.type = Type::Quantity, .held_as_integer = spells_an_integer(text), .number = thousandths};
}

Value convert_to_quantity(const Call& call) {
  const Value quantity = read_quantity(call, true);
  return quantity.type == Type::Bool ? call.arena.error({"not a quantity: ", call[0].text}) : quantity;
}

template <bool Subtracts>
Value sum_quantities(const Call& call) {
  const bool whole = call[1].type == Type::Int;
  Value sum = call[0];
  std::int64_t other = 0;
  if (__builtin_mul_overflow(call[1].number, whole ? 1000 : 1, &other) ||
      (Subtracts ? __builtin_sub_overflow(call[0].number, other, &sum.number)
                 : __builtin_add_overflow(call[0].number, other, &sum.number))) {
    return inexact_quantity();
  }
  sum.held_as_integer = sum.held_as_integer && (whole || call[1].held_as_integer);
  sum.computed = true;
  return sum;
}

Value quantity_is_integer(const Call& call) {
  if (call[0].held_as_integer || call[0].number % 1000 != 0) return make_bool(call[0].held_as_integer);
  return make_error("whether this quantity is an integer depends on its spelling");
}

Value quantity_as_integer(const Call& call) {
  return call[0].held_as_integer ? make_int(call[0].number / 1000) : make_error("a quantity is not held as an integer");
}

Value quantity_as_double(const Call& call) {
  const std::int64_t units = call[0].number / 1000;
  return make_double(call[0].number % 1000 == 0 ? static_cast<double>(units)
                                                : static_cast<double>(call[0].number) / 1000);
}

Value compare_amounts(std::int64_t left, std::int64_t right) {
  return make_int(static_cast<int>(left > right) - static_cast<int>(left < right));
}

constexpr auto quantity_table = std::to_array<Function>({
    {"quantity", "s", convert_to_quantity},
    {"isQuantity", "s", [](const Call& call) { return read_quantity(call, false); }},
    // Kubernetes declares it as a function, and not as a method.
    {"sign", "q", [](const Call& call) { return compare_amounts(call[0].number, 0); }},
    {".compareTo", "qq", [](const Call& call) { return compare_amounts(call[0].number, call[1].number); }},
    {".isGreaterThan", "qq", [](const Call& call) { return make_bool(call[0].number > call[1].number); }},
    {".isLessThan", "qq", [](const Call& call) { return make_bool(call[0].number < call[1].number); }},
    {".add", "qq", sum_quantities<false>},
    {".add", "qi", sum_quantities<false>},
    {".sub", "qq", sum_quantities<true>},
    {".sub", "qi", sum_quantities<true>},
    {".isInteger", "q", quantity_is_integer},
    {".asInteger", "q", quantity_as_integer},
    {".asApproximateFloat", "q", quantity_as_double},
});

}  // namespace

std::span<const Function> quantity_functions() { return quantity_table; }

Value make_capacity(std::int64_t thousandths) {
  // A larger capacity was clamped to one of these when it was read.
  using Bounds = std::numeric_limits<std::int64_t>;
  if (thousandths == Bounds::max() || thousandths == Bounds::min()) return inexact_quantity();
  // Its spelling is lost, but the API server writes the largest suffix that fits. Only a binary one can be in doubt.
  bool integer = thousandths % 1000 == 0;
  std::int64_t mantissa = thousandths / 1000;
  std::size_t suffixes = 0;
  for (; mantissa != 0 && mantissa % 1024 == 0; mantissa /= 1024) ++suffixes;
  std::size_t digits = 0;
  for (; mantissa != 0; mantissa /= 10) ++digits;
  if (suffixes > 0 && digits > binary_digit_limits.at(suffixes - 1)) integer = false;
  return {.type = Type::Quantity, .held_as_integer = integer, .number = thousandths};
}

}  // namespace nodetide::cel
