#include <algorithm>

#include "planning/devices/cel/containers.hpp"
#include "planning/devices/cel/lexer.hpp"
#include "planning/devices/cel/numbers.hpp"
#include "planning/devices/cel/pattern.hpp"
#include "planning/devices/cel/program.hpp"

namespace nodetide::cel {
namespace {

// Both as in Kubernetes.
constexpr std::size_t max_source_bytes = 10 * 1024;
constexpr std::size_t max_nesting = 250;

using Operands = std::vector<const Node*>;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// Zero for what is not an operator between two values.
int precedence_of(std::string_view symbol) {
  if (is_among(symbol, {"*", "/", "%"})) return 3;
  if (is_among(symbol, {"+", "-"})) return 2;
  return is_among(symbol, {"==", "!=", "<", "<=", ">", ">=", "in"}) ? 1 : 0;
}

bool is_literal(const Node* node) { return node->op == Op::Literal; }

class Parser {
 public:
  Parser(std::string_view source, Program& program) : tokens_(tokenize(source)), program_(program) {}

  const Node* whole() {
    try {
      const Node* root = expression();
      if (peek().kind != TokenKind::End) unexpected();
      return root;
    } catch (const Halt& halt) {
      throw Refusal(halt.what(), peek().offset);
    }
  }

 private:
  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }
  bool take(std::string_view text) {
    if (peek().text != text) return false;
    ++at_;
    return true;
  }
  void expect(std::string_view text) {
    if (!take(text)) unexpected();
  }
  const Token& expect_name() {
    if (peek().kind != TokenKind::Name || is_among(peek().text, {"in", "true", "false", "null"})) unexpected();
    return tokens_[at_++];
  }
  [[noreturn]] static void refuse(std::string_view why, std::string_view what, const Token& where) {
    throw Refusal(std::string(why).append(" ").append(what), where.offset);
  }
  [[noreturn]] void unexpected() const {
    if (peek().kind == TokenKind::End) refuse("unexpected", "end", peek());
    refuse("unexpected", peek().kind == TokenKind::String ? "string" : "'" + std::string(peek().text) + "'", peek());
  }
  void check_nesting(std::size_t levels) const {
    if (levels > max_nesting) refuse("nesting deeper than", std::to_string(max_nesting), peek());
  }

  Node* add(Op op, Operands operands) {
    Node& node = program_.nodes.emplace_front();
    node.op = op;
    node.operands = std::move(operands);
    for (const Node* operand : node.operands) node.height = std::max(node.height, operand->height + 1);
    // The evaluator recurses down a chain such as a.b.c, though the parser does not.
    check_nesting(node.height);
    return &node;
  }
  const Node* add(const Value& literal) {
    Node* node = add(Op::Literal, {});
    node->literal = literal;
    return node;
  }
  const Node* add_string(std::string_view text) { return add(make_string(program_.constants.keep(std::string(text)))); }

  const Node* add_call(std::string_view name, Operands operands, const Token& where) {
    Node* node = add(Op::Call, std::move(operands));
    node->overloads = find_overloads(name);
    std::erase_if(node->overloads, [&](const Function* f) { return f->parameters.size() != node->operands.size(); });
    if (node->overloads.empty()) refuse("wrong number of arguments for", where.text, where);
    const Node* last = node->operands.empty() ? nullptr : node->operands.back();
    if (last == nullptr || last->literal.type != Type::String) return node;
    if (is_among(name, {"matches", ".matches", ".find"})) {
      std::string why;
      node->pattern = compile_pattern(last->literal.text, program_.constants, why);
      if (!node->pattern) refuse(why, "for " + std::string(where.text), where);
    } else if (node->operands.size() == 1 && is_among(name, {"quantity", "semver"})) {
      // Parsing these is most of a usual selector's work.
      return add(call(node->overloads, {{&last->literal, 1}, program_.constants}));
    }
    return node;
  }

  const Node* expression() {
    check_nesting(++nesting_);
    const Node* node = chain(Op::Or);
    if (take("?")) {
      const Node* then = chain(Op::Or);
      expect(":");
      node = add(Op::Choose, {node, then, expression()});
    }
    --nesting_;
    return node;
  }

  // One node holds all the terms, so a long chain is not a deep one.
  const Node* chain(Op op) {
    Operands terms;
    while (terms.empty() || take(op == Op::Or ? "||" : "&&"))
      terms.push_back(op == Op::Or ? chain(Op::And) : binary(1));
    return terms.size() == 1 ? terms.front() : add(op, std::move(terms));
  }

  const Node* binary(int lowest) {
    const Node* left = unary();
    while (precedence_of(peek().text) >= lowest) {
      const Token& symbol = tokens_[at_++];
      const Node* right = binary(precedence_of(symbol.text) + 1);
      if (symbol.text != "in" || right->literal.type != Type::List) {
        left = add_call(symbol.text, {left, right}, symbol);
      } else if (right->literal.items().empty()) {
        // cel-go drops the left side, and with it any error.
        left = add(make_bool(false));
      } else {
        left = add_call("in literal", {left, right}, symbol);
      }
    }
    return left;
  }

  [[nodiscard]] bool at_negative_number() const {
    return peek().text == "-" && (peek(1).kind == TokenKind::Int || peek(1).kind == TokenKind::Double);
  }

  // Pairs of one sign cancel, whatever they stand before.
  const Node* unary() {
    const Token& sign = peek();
    bool odd = false;
    while (is_among(sign.text, {"!", "-"}) && !at_negative_number() && take(sign.text)) odd = !odd;
    const Node* node = primary();
    while (is_among(peek().text, {".", "["})) node = take("[") ? subscript(node) : member(node);
    return odd ? add_call(sign.text, {node}, sign) : node;
  }

  const Node* subscript(const Node* container) {
    const Op op = take("?") ? Op::OptionalIndex : Op::Index;
    const Node* key = expression();
    expect("]");
    return add(op, {container, key});
  }

  const Node* member(const Node* receiver) {
    expect(".");
    const Op op = take("?") ? Op::OptionalIndex : Op::Index;
    const Token& name = expect_name();
    if (op == Op::Index && take("(")) return method(receiver, name);
    const bool on_device = receiver->op == Op::Variable && receiver->distance + 1 == variables_.size();
    if (on_device && !is_device_field(name.text)) refuse("unknown device field", name.text, name);
    const Node* node = add(op, {receiver, add_string(name.text)});
    if (op == Op::Index) last_selection_ = node;
    return node;
  }

  const Node* method(const Node* receiver, const Token& name) {
    if (is_among(name.text, {"all", "exists", "exists_one", "filter", "map"})) return comprehension(receiver, name);
    if (!is_among(name.text, {"or", "orValue"})) return arguments("." + std::string(name.text), {receiver}, name);
    const Node* fallback = expression();
    expect(")");
    return add(name.text == "or" ? Op::OrOptional : Op::OrValue, {receiver, fallback});
  }

  const Node* arguments(std::string_view function, Operands operands, const Token& where) {
    if (find_overloads(function).empty()) {
      refuse("unsupported function", function.substr(function.starts_with('.') ? 1 : 0), where);
    }
    if (!take(")")) {
      operands.push_back(expression());
      while (take(",")) operands.push_back(expression());
      expect(")");
    }
    return add_call(function, std::move(operands), where);
  }

  const Node* comprehension(const Node* range, const Token& name) {
    variables_.push_back(expect_name().text);
    expect(",");
    if (name.text != "map" && peek(1).text == ",") refuse("unsupported two-variable form of", name.text, name);
    const Node* body = expression();
    const Node* element = name.text == "map" && take(",") ? expression() : nullptr;
    expect(")");
    variables_.pop_back();
    if (element != nullptr) return add(Op::Collect, {range, body, element});
    if (name.text == "map") return add(Op::Collect, {range, add(make_bool(true)), body});
    if (name.text == "filter") return add(Op::Collect, {range, body, add(Op::Variable, {})});
    if (name.text == "all") return add(Op::All, {range, body});
    return add(name.text == "exists" ? Op::Exists : Op::ExistsOne, {range, body});
  }

  const Node* primary() {
    if (take("(")) {
      const Node* node = expression();
      expect(")");
      return node;
    }
    if (take("[")) return aggregate(Op::List, "]");
    if (take("{")) return aggregate(Op::Map, "}");
    if (take("true")) return add(make_bool(true));
    if (take("false")) return add(make_bool(false));
    if (take("null")) return add(Value{});
    if (peek().kind == TokenKind::String) return add_string(tokens_[at_++].content);
    if (peek().kind == TokenKind::Name) return named(expect_name());
    return add(number(at_negative_number() && take("-")));
  }

  Value number(bool negative) {
    const Token& token = peek();
    if (token.kind == TokenKind::Symbol || token.kind == TokenKind::End) unexpected();
    ++at_;
    const bool hex = token.text.starts_with("0x");
    std::string digits = std::string(negative ? "-" : "").append(token.text.substr(hex ? 2 : 0));
    if (token.kind == TokenKind::Double) {
      if (const auto real = read_number<double>(digits)) return make_double(*real);
    } else if (token.kind == TokenKind::Int) {
      if (const auto integer = read_number<std::int64_t>(digits, hex ? 16 : 10)) return make_int(*integer);
    } else {
      digits.pop_back();
      if (const auto natural = read_number<std::uint64_t>(digits, hex ? 16 : 10)) return make_uint(*natural);
    }
    refuse("invalid number", token.text, token);
  }

  const Node* aggregate(Op op, std::string_view closer) {
    Operands operands;
    while (!take(closer)) {
      if (peek().text == "?") refuse("unsupported", "optional entry", peek());
      operands.push_back(expression());
      if (op == Op::Map) {
        expect(":");
        operands.push_back(expression());
      }
      if (peek().text != closer) expect(",");
    }
    if (op == Op::Map || !std::ranges::all_of(operands, is_literal)) return add(op, std::move(operands));
    std::vector<Value> items;
    for (const Node* operand : operands) {
      if (operand->literal.failed()) return operand;
      items.push_back(operand->literal);
    }
    return add(program_.constants.keep(Type::List, std::move(items)));
  }

  const Node* named(const Token& name) {
    if (take("(")) return name.text == "has" ? presence(name) : arguments(name.text, {}, name);
    for (std::size_t distance = 0; distance < variables_.size(); ++distance) {
      if (variables_[variables_.size() - 1 - distance] != name.text) continue;
      Node* node = add(Op::Variable, {});
      node->distance = distance;
      return node;
    }
    if (peek(2).text != "(" || !take(".")) refuse("unknown name", name.text, name);
    const std::string function = std::string(name.text).append(".").append(expect_name().text);
    expect("(");
    return function == "cel.bind" ? binding() : arguments(function, {}, name);
  }

  const Node* presence(const Token& name) {
    const Node* selection = expression();
    if (selection != last_selection_) refuse("no field to test in", name.text, name);
    expect(")");
    return add(Op::Has, selection->operands);
  }

  const Node* binding() {
    const std::string_view variable = expect_name().text;
    expect(",");
    const Node* value = expression();
    expect(",");
    variables_.push_back(variable);
    const Node* body = expression();
    variables_.pop_back();
    expect(")");
    return add(Op::Bind, {value, body});
  }

  std::vector<Token> tokens_;
  Program& program_;
  std::size_t at_ = 0;
  std::size_t nesting_ = 0;
  // Those in scope, the innermost last.
  std::vector<std::string_view> variables_{"device"};
  // has() takes a.b and not a["b"], whose nodes are alike.
  const Node* last_selection_ = nullptr;
};

}  // namespace

std::shared_ptr<const Program> parse(std::string_view source) {
  if (source.size() > max_source_bytes) throw Refusal("text past the limit of 10 KiB", max_source_bytes);
  auto program = std::make_shared<Program>();
  program->root = Parser(source, *program).whole();
  return program;
}

}  // namespace nodetide::cel
