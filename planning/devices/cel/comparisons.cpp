#include <array>
#include <compare>

#include "planning/devices/cel/containers.hpp"
#include "planning/devices/cel/functions.hpp"

namespace nodetide::cel {
namespace {

// cel.bind can build values that are far deeper than the text is.
constexpr int max_value_depth = 250;

// Nothing if the types have no order between them. Unordered if either is NaN.
std::optional<std::partial_ordering> order_of(const Value& left, const Value& right) {
  if (left.type == right.type) {
    if (left.type == Type::String) return left.text <=> right.text;
    if (left.type == Type::Int || left.type == Type::Bool) return left.number <=> right.number;
    if (left.type == Type::Uint) return left.natural() <=> right.natural();
  }
  const std::optional<double> left_real = as_real(left);
  const std::optional<double> right_real = as_real(right);
  if (!left_real || !right_real) return std::nullopt;
  // cel-go rounds an integer that meets a double. An int and a uint need their bits only if they round alike.
  if (left.type == Type::Double || right.type == Type::Double || *left_real != *right_real) {
    return *left_real <=> *right_real;
  }
  return left.natural() <=> right.natural();
}

template <bool Below, bool Same, bool Above>
Value is_ordered(const Call& call) {
  const std::optional<std::partial_ordering> order = order_of(call[0], call[1]);
  if (!order) return call.arena.error({"no order between ", type_name(call[0].type), " and ", type_name(call[1].type)});
  if (*order == std::partial_ordering::unordered) return make_error("NaN has no order");
  return make_bool((Below && std::is_lt(*order)) || (Same && std::is_eq(*order)) || (Above && std::is_gt(*order)));
}

// In cel-go, elements that cannot be compared do not make their lists or maps differ.
bool elements_differ(const Value& left, const Value& right, Arena& arena, int depth) {
  const Value same = equals(left, right, arena, depth + 1);
  return !same.failed() && !same.truth();
}

bool containers_differ(const Value& left, const Value& right, Arena& arena, int depth) {
  if (left.failed() || right.failed()) throw Halt(std::string(left.failed() ? left.text : right.text));
  if (left.type != right.type || left.number != right.number) return true;
  const std::span<const Value> items = left.items();
  for (std::size_t at = 0; at < items.size(); ++at) {
    const std::optional<Value> other = left.type == Type::Map ? look_up(right, items[at++], arena) : right.items()[at];
    if (!other || elements_differ(items[at], *other, arena, depth)) return true;
  }
  return false;
}

// Kubernetes' two types refuse any other on their right, though not on their left.
Value equals_kubernetes_value(const Value& left, const Value& right, Arena& arena) {
  if (left.type != right.type) {
    return arena.error({"no such overload: ==(", type_name(left.type), ", ", type_name(right.type), ")"});
  }
  if (left.type == Type::Version) return make_bool(compare_versions(left.text, right.text) == 0);
  // There a sum has a Go type of its own, which equality does not expect.
  if (right.computed) return make_error("the result of add() or sub() cannot stand on the right of ==");
  return make_bool(left.number == right.number);
}

std::int64_t position_in(const Value& list, const Value& wanted, bool wanted_on_left, Arena& arena) {
  std::int64_t position = 0;
  for (const Value& item : list.items()) {
    if ((wanted_on_left ? equals(wanted, item, arena) : equals(item, wanted, arena)).truth()) return position;
    ++position;
  }
  return -1;
}

Value is_in(const Call& call) {
  const Value& key = call[0];
  if (call[1].type == Type::List) return make_bool(position_in(call[1], key, true, call.arena) >= 0);
  // Indexing finds every domain, but `in` only those that the device has.
  const Value map = call[1].type == Type::Domains ? expand(call[1], call.arena) : call[1];
  if (map.type != Type::Map && map.type != Type::Domain) {
    return call.arena.error({"no such overload: in(", type_name(key.type), ", ", type_name(map.type), ")"});
  }
  const std::optional<Value> found = look_up(map, key, call.arena);
  return found && found->failed() ? *found : make_bool(found.has_value());
}

Value is_in_literal(const Call& call) {
  const Value& sample = call[1].items().front();
  const bool hashed = sample.type == Type::String || sample.type == Type::Bool || as_real(sample).has_value();
  if (hashed && call[0].type == Type::Version) halt_on_hashed_version();
  return is_in(call);
}

constexpr auto comparison_table = std::to_array<Function>({
    {"==", "**", [](const Call& call) { return equals(call[0], call[1], call.arena); }},
    // In cel-go, this is true wherever == fails.
    {"!=", "**", [](const Call& call) { return make_bool(!equals(call[0], call[1], call.arena).truth()); }},
    {"<", "**", is_ordered<true, false, false>},
    {"<=", "**", is_ordered<true, true, false>},
    {">", "**", is_ordered<false, false, true>},
    {">=", "**", is_ordered<false, true, true>},
    {"in", "**", is_in},
    {"in literal", "*l", is_in_literal},
    {".indexOf", "l*", [](const Call& call) { return make_int(position_in(call[0], call[1], false, call.arena)); }},
});

}  // namespace

std::span<const Function> comparison_functions() { return comparison_table; }

void halt_on_hashed_version() { throw Halt("a version cannot be looked up in a map, or in a list of another type"); }

Value equals(const Value& left, const Value& right, Arena& arena, int depth) {
  if (depth > max_value_depth) throw Halt("values are nested too deeply");
  arena.spend_on(left.text);
  if (left.type == Type::Null || right.type == Type::Null) return make_bool(left.type == right.type);
  switch (left.type) {
    case Type::Quantity:
    case Type::Version:
      arena.spend_on(right.text);
      return equals_kubernetes_value(left, right, arena);
    case Type::Optional:
      if (right.type != Type::Optional || left.number != right.number) return make_bool(false);
      return left.items().empty() ? make_bool(true) : equals(left.items()[0], right.items()[0], arena, depth + 1);
    case Type::List:
    case Type::Map:
    case Type::Domains:
    case Type::Domain:
      return make_bool(!containers_differ(expand(left, arena), expand(right, arena), arena, depth));
    case Type::Device:
      return make_bool(right.type == Type::Device);
    default:
      return make_bool(order_of(left, right) == std::partial_ordering::equivalent);
  }
}

}  // namespace nodetide::cel
