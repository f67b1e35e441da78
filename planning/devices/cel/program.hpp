#pragma once

#include <memory>
#include <vector>

#include "planning/devices/cel/functions.hpp"

namespace nodetide::cel {

// Each with its operands.
enum class Op : std::uint8_t {
  Literal,
  Variable,
  Call,           // arguments, the receiver first
  List,           // elements
  Map,            // keys and values in turn
  And,            // any number of terms
  Or,             // any number of terms
  Choose,         // condition, then, else
  Index,          // container, key; a.b is a["b"]
  OptionalIndex,  // container, key
  Has,            // container, key
  OrOptional,     // optional, fallback
  OrValue,        // optional, fallback
  Bind,           // value, body
  All,            // range, condition
  Exists,         // range, condition
  ExistsOne,      // range, condition
  Collect,        // range, condition, element; for filter() and map()
};

struct Node {
  Op op = Op::Literal;
  std::vector<const Node*> operands;
  Value literal;
  // For a variable: how many others were bound after it.
  std::size_t distance = 0;
  // For a call: the overloads of that name and number of arguments, and its pattern if that is a literal.
  std::vector<const Function*> overloads;
  std::shared_ptr<const Pattern> pattern;
  std::size_t height = 1;
};

// Nodes do not own each other, so destroying them does not recurse.
struct Program {
  Arena constants;
  std::forward_list<Node> nodes;
  const Node* root = nullptr;
};

// Throws Refusal.
std::shared_ptr<const Program> parse(std::string_view source);
// Throws Halt.
Value evaluate(const Program& program, const Value& device, Arena& arena);

}  // namespace nodetide::cel
