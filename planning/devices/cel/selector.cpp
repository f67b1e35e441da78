#include "planning/devices/cel/selector.hpp"

#include <algorithm>

#include "planning/devices/cel/lexer.hpp"
#include "planning/devices/cel/program.hpp"
#include "planning/devices/cel/utf8.hpp"

namespace nodetide::cel {
namespace {

std::string place_after(std::string_view before) {
  const auto breaks = std::ranges::count(before, '\n');
  if (breaks > 0) before.remove_prefix(before.rfind('\n') + 1);
  const std::string column = "column " + std::to_string(count_characters(before) + 1);
  return breaks == 0 ? column : "line " + std::to_string(breaks + 1) + ", " + column;
}

}  // namespace

Selector Selector::compile(std::string_view expression) {
  Selector selector;
  try {
    selector.program_ = parse(expression);
  } catch (const Refusal& refusal) {
    selector.problem_ = Impediment(refusal.what() + (" at " + place_after(expression.substr(0, refusal.offset))));
  }
  return selector;
}

Verdict Selector::test(std::string_view driver, const Device& device) const {
  if (!program_) return {Outcome::Error, problem_.why()};
  try {
    Arena arena;
    const Value result = evaluate(*program_, {.type = Type::Device, .text = driver, .device = &device}, arena);
    if (result.failed()) return {Outcome::Error, std::string(result.text)};
    if (result.type == Type::Bool) return {result.truth() ? Outcome::Match : Outcome::NoMatch, {}};
    return {Outcome::Error, std::string("the result is of type ").append(type_name(result.type)).append(", not bool")};
  } catch (const Halt& halt) {
    return {Outcome::Error, halt.what()};
  }
}

}  // namespace nodetide::cel
