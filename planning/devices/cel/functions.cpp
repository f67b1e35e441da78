#include "planning/devices/cel/functions.hpp"

#include <algorithm>
#include <array>

#include "planning/devices/cel/containers.hpp"
#include "planning/devices/cel/utf8.hpp"

namespace nodetide::cel {
namespace {

Value size_of(const Call& call) {
  if (call[0].type == Type::String) return make_int(count_characters(call[0].text));
  const Value range = range_of(call[0], call.arena);
  return range.failed() ? range : make_int(range.number);
}

Value content_of(const Call& call) {
  return call[0].items().empty() ? make_error("the optional has no value") : call[0].items().front();
}

constexpr auto container_functions = std::to_array<Function>({
    {"size", "*", size_of},
    {".size", "*", size_of},
    {"optional.none", "", [](const Call&) { return make_none(); }},
    {"optional.of", "*", [](const Call& call) { return call.arena.keep(Type::Optional, {call[0]}); }},
    {".hasValue", "o", [](const Call& call) { return make_bool(!call[0].items().empty()); }},
    {".value", "o", content_of},
});

bool is_of_type(char parameter, const Value& argument) {
  // In the order of Type.
  constexpr std::string_view letters = "--biudsl-oqv---";
  return parameter == '*' || parameter == letters[static_cast<std::size_t>(argument.type)];
}

Value no_overload(std::string_view name, const Call& call) {
  std::string types;
  for (const Value& argument : call.arguments) types.append(types.empty() ? "" : ", ").append(type_name(argument.type));
  if (name.starts_with('.')) name.remove_prefix(1);
  return call.arena.error({"no such overload: ", name, "(", types, ")"});
}

}  // namespace

std::vector<const Function*> find_overloads(std::string_view name) {
  std::vector<const Function*> overloads;
  for (const std::span<const Function> table :
       {std::span<const Function>(container_functions), comparison_functions(), arithmetic_functions(),
        conversion_functions(), string_functions(), pattern_functions(), quantity_functions(), version_functions()}) {
    for (const Function& function : table) {
      if (function.name == name) overloads.push_back(&function);
    }
  }
  return overloads;
}

Value call(std::span<const Function* const> overloads, const Call& call) {
  for (const Value& argument : call.arguments) {
    if (argument.failed()) return argument;
    // This pays for reading it once. A function that does more pays for that itself.
    call.arena.spend(argument.text.size() / 4);
  }
  for (const Function* function : overloads) {
    if (std::ranges::equal(function->parameters, call.arguments, is_of_type)) return function->body(call);
  }
  return no_overload(overloads.front()->name, call);
}

}  // namespace nodetide::cel
