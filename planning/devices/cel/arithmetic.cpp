#include <array>
#include <limits>

#include "planning/devices/cel/functions.hpp"

namespace nodetide::cel {
namespace {

template <class Integer>
Value calculate(char symbol, Type type, Integer left, Integer right) {
  Integer result = 0;
  bool overflow = false;
  if (symbol == '+') {
    overflow = __builtin_add_overflow(left, right, &result);
  } else if (symbol == '-') {
    overflow = __builtin_sub_overflow(left, right, &result);
  } else if (symbol == '*') {
    overflow = __builtin_mul_overflow(left, right, &result);
  } else {
    if (right == 0) return make_error("division by zero");
    overflow = type == Type::Int && left == std::numeric_limits<Integer>::min() && right == static_cast<Integer>(-1);
    if (!overflow) result = symbol == '/' ? left / right : left % right;
  }
  return overflow ? make_error("integer overflow") : Value{.type = type, .number = static_cast<std::int64_t>(result)};
}

template <char Symbol>
Value on_integers(const Call& call) {
  return call[0].type == Type::Int ? calculate(Symbol, Type::Int, call[0].number, call[1].number)
                                   : calculate(Symbol, Type::Uint, call[0].natural(), call[1].natural());
}

Value concatenate_strings(const Call& call) {
  return make_string(call.arena.keep(std::string(call[0].text).append(call[1].text)));
}

Value concatenate_lists(const Call& call) {
  std::vector<Value> items;
  for (const Value& list : call.arguments) {
    for (const Value& item : list.items()) call.arena.append(items, item);
  }
  return call.arena.keep(Type::List, std::move(items));
}

constexpr auto arithmetic_table = std::to_array<Function>({
    {"!", "b", [](const Call& call) { return make_bool(!call[0].truth()); }},
    {"-", "i", [](const Call& call) { return calculate<std::int64_t>('-', Type::Int, 0, call[0].number); }},
    {"-", "d", [](const Call& call) { return make_double(-call[0].real()); }},
    {"+", "ii", on_integers<'+'>},
    {"+", "uu", on_integers<'+'>},
    {"+", "dd", [](const Call& call) { return make_double(call[0].real() + call[1].real()); }},
    {"+", "ss", concatenate_strings},
    {"+", "ll", concatenate_lists},
    {"-", "ii", on_integers<'-'>},
    {"-", "uu", on_integers<'-'>},
    {"-", "dd", [](const Call& call) { return make_double(call[0].real() - call[1].real()); }},
    {"*", "ii", on_integers<'*'>},
    {"*", "uu", on_integers<'*'>},
    {"*", "dd", [](const Call& call) { return make_double(call[0].real() * call[1].real()); }},
    {"/", "ii", on_integers<'/'>},
    {"/", "uu", on_integers<'/'>},
    {"/", "dd", [](const Call& call) { return make_double(call[0].real() / call[1].real()); }},
    {"%", "ii", on_integers<'%'>},
    {"%", "uu", on_integers<'%'>},
});

}  // namespace

std::span<const Function> arithmetic_functions() { return arithmetic_table; }

}  // namespace nodetide::cel
