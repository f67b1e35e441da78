#include "providers/cloud/tree.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>

#include "messages/model/text.hpp"
#include "support/call.hpp"

namespace nodetide::cloud {
namespace {

// False once `budget` values have been used up.
bool add_json(Tree& parent, std::string_view name, simdjson::dom::element value, std::size_t& budget) {
  if (value.is_null()) return true;
  if (budget-- == 0) return false;
  Tree& tree = parent.children.emplace_back(Tree{.name = std::string(name), .present = true});
  if (value.is_object()) {
    const simdjson::dom::object members = value.get_object().value_unsafe();
    for (const auto member : members) {
      if (!add_json(tree, member.key, member.value, budget)) return false;
    }
  } else if (value.is_array()) {
    const simdjson::dom::array items = value.get_array().value_unsafe();
    for (const auto item : items) {
      if (!add_json(tree, "", item, budget)) return false;
    }
  } else {
    tree.text = value.is_string() ? std::string(value.get_string().value_unsafe()) : simdjson::minify(value);
  }
  return true;
}

CallError lacking(std::string_view key) {
  return {CallFailure::Uncertain, fmt::format("the reply has no usable {}", key)};
}

}  // namespace

const Tree& Tree::operator[](std::string_view key) const {
  static const Tree missing;
  const auto found = std::ranges::find(children, key, &Tree::name);
  return found != children.end() ? *found : missing;
}

std::optional<std::int64_t> Tree::integer() const { return parse_integer(trim(text)); }

const Tree& Tree::need(std::string_view key) const {
  const Tree& child = (*this)[key];
  if (!child.present) throw lacking(key);
  return child;
}

const std::string& Tree::need_text(std::string_view key) const {
  const Tree& child = (*this)[key];
  if (child.text.empty()) throw lacking(key);
  return child.text;
}

int Tree::need_count(std::string_view key) const {
  const std::int64_t count = (*this)[key].integer().value_or(-1);
  if (count < 0 || count > 1'000'000'000) throw lacking(key);
  return static_cast<int>(count);
}

std::optional<Tree> parse_json_tree(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.empty() || text.size() > largest_tree_bytes) return std::nullopt;
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (parser.allocate(text.size(), deepest_tree) != simdjson::SUCCESS ||
      parser.parse(text.data(), text.size()).get(root) != simdjson::SUCCESS) {
    return std::nullopt;
  }
  Tree holder;
  std::size_t budget = most_tree_values;
  if ((!root.is_object() && !root.is_array()) || !add_json(holder, "", root, budget)) return std::nullopt;
  return std::move(holder.children.front());
}

Tree json_reply(std::string_view body, std::string_view what) {
  if (std::optional<Tree> tree = parse_json_tree(body)) return std::move(*tree);
  throw CallError(CallFailure::Uncertain, fmt::format("the reply to {} is not JSON, or is too large", what));
}

}  // namespace nodetide::cloud
