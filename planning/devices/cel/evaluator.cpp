#include <array>

#include "planning/devices/cel/containers.hpp"
#include "planning/devices/cel/program.hpp"

namespace nodetide::cel {
namespace {

// The innermost variable. Scopes live on the stack, so binding allocates nothing.
struct Scope {
  Value value;
  const Scope* outer = nullptr;
};

// Takes in one more term of &&, ||, all() or exists(), and says whether that settles the result. A deciding term
// outweighs any error, before it or after.
bool settles(Value& result, const Value& term, bool deciding) {
  const bool decides = !term.failed() && term.truth() == deciding;
  if (decides || !result.failed()) result = term;
  return decides;
}

class Evaluator {
 public:
  explicit Evaluator(Arena& arena) : arena_(arena) {}

  Value run(const Node& node, const Scope& scope) {
    arena_.spend(1);
    switch (node.op) {
      case Op::Literal:
        return node.literal;
      case Op::Variable:
        return variable(node, scope);
      case Op::Call:
        return invoke(node, scope);
      case Op::List:
      case Op::Map:
        return aggregate(node, scope);
      case Op::And:
      case Op::Or:
        return chain(node, scope);
      case Op::Choose:
        return choose(node, scope);
      case Op::Index:
      case Op::OptionalIndex:
      case Op::Has:
        return access(node, scope);
      case Op::OrOptional:
      case Op::OrValue:
        return fall_back(node, scope);
      case Op::Bind:
        // An error is bound like any value, so it counts only if the body uses it.
        return run(*node.operands[1], {run(*node.operands[0], scope), &scope});
      case Op::All:
      case Op::Exists:
      case Op::ExistsOne:
      case Op::Collect:
        break;
    }
    const Value range = range_of(run(*node.operands[0], scope), arena_);
    if (range.failed()) return range;
    return node.op == Op::All || node.op == Op::Exists ? quantify(node, range, scope) : collect(node, range, scope);
  }

 private:
  // A bool or an error.
  Value condition(const Node& node, const Scope& scope) {
    const Value value = run(node, scope);
    if (value.type == Type::Bool || value.failed()) return value;
    return arena_.error({"a condition is of type ", type_name(value.type), ", not bool"});
  }

  Value variable(const Node& node, const Scope& scope) {
    arena_.spend(node.distance / 8);
    const Scope* owner = &scope;
    for (std::size_t step = 0; step < node.distance; ++step) owner = owner->outer;
    return owner->value;
  }

  Value invoke(const Node& node, const Scope& scope) {
    std::array<Value, max_arguments> arguments;
    for (std::size_t at = 0; at < node.operands.size(); ++at) arguments.at(at) = run(*node.operands[at], scope);
    return call(node.overloads, {{arguments.data(), node.operands.size()}, arena_, node.pattern.get()});
  }

  Value aggregate(const Node& node, const Scope& scope) {
    std::vector<Value> items;
    for (const Node* operand : node.operands) {
      arena_.append(items, run(*operand, scope));
      if (items.back().failed()) return items.back();
    }
    return node.op == Op::List ? arena_.keep(Type::List, std::move(items)) : make_map(items, arena_);
  }

  Value chain(const Node& node, const Scope& scope) {
    Value result;
    for (const Node* term : node.operands) {
      if (settles(result, condition(*term, scope), node.op == Op::Or)) break;
    }
    return result;
  }

  Value choose(const Node& node, const Scope& scope) {
    const Value choice = condition(*node.operands[0], scope);
    return choice.failed() ? choice : run(*node.operands[choice.truth() ? 1 : 2], scope);
  }

  Value access(const Node& node, const Scope& scope) {
    Value container = run(*node.operands[0], scope);
    if (container.failed()) return container;
    // Once a path is optional, so is the rest of it.
    const bool wrapped = container.type == Type::Optional;
    if (wrapped && container.items().empty()) return node.op == Op::Has ? make_bool(false) : container;
    if (wrapped) container = container.items().front();
    const Value key = run(*node.operands[1], scope);
    if (key.failed()) return key;
    const std::optional<Value> found = look_up(container, key, arena_);
    if (found && found->failed()) return *found;
    if (node.op == Op::Has) return make_bool(found.has_value());
    if (wrapped || node.op == Op::OptionalIndex) return found ? arena_.keep(Type::Optional, {*found}) : make_none();
    if (found) return *found;
    const Value name = to_text(key, arena_);
    return arena_.error({container.type == Type::List ? "index out of range: " : "no such key: ", name.text});
  }

  Value fall_back(const Node& node, const Scope& scope) {
    const Value first = run(*node.operands[0], scope);
    // cel-go lets a value that is not optional pass.
    if (first.type != Type::Optional) return first;
    if (first.items().empty()) return run(*node.operands[1], scope);
    return node.op == Op::OrValue ? first.items().front() : first;
  }

  Value quantify(const Node& node, const Value& range, const Scope& scope) {
    Value result = make_bool(node.op == Op::All);
    for (const Value& item : range.items()) {
      if (settles(result, condition(*node.operands[1], {item, &scope}), node.op == Op::Exists)) break;
    }
    return result;
  }

  Value collect(const Node& node, const Value& range, const Scope& scope) {
    std::vector<Value> items;
    for (const Value& item : range.items()) {
      const Scope inner{item, &scope};
      const Value wanted = condition(*node.operands[1], inner);
      if (wanted.failed()) return wanted;
      if (!wanted.truth()) continue;
      arena_.append(items, node.op == Op::Collect ? run(*node.operands[2], inner) : item);
      if (items.back().failed()) return items.back();
    }
    return node.op == Op::Collect ? arena_.keep(Type::List, std::move(items)) : make_bool(items.size() == 1);
  }

  Arena& arena_;
};

}  // namespace

Value evaluate(const Program& program, const Value& device, Arena& arena) {
  return Evaluator(arena).run(*program.root, {device});
}

}  // namespace nodetide::cel
