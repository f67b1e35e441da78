#include "support/text/document.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>

#include "messages/model/text.hpp"
#include "support/call.hpp"
#include "support/text/encoding.hpp"

namespace nodetide {
namespace {

// False once `budget` values have been used up.
bool add_json(Document& parent, std::string_view name, simdjson::dom::element value, std::size_t& budget) {
  if (value.is_null()) return true;
  if (budget-- == 0) return false;
  Document& document = parent.children.emplace_back(Document{.name = std::string(name)});
  if (value.is_object()) {
    document.kind = Document::Kind::Map;
    const simdjson::dom::object members = value.get_object().value_unsafe();
    for (const auto member : members) {
      if (!add_json(document, member.key, member.value, budget)) return false;
    }
  } else if (value.is_array()) {
    document.kind = Document::Kind::List;
    const simdjson::dom::array items = value.get_array().value_unsafe();
    for (const auto item : items) {
      if (!add_json(document, "", item, budget)) return false;
    }
  } else {
    document.kind = value.is_string() ? Document::Kind::Text : Document::Kind::Literal;
    document.text = value.is_string() ? std::string(value.get_string().value_unsafe()) : simdjson::minify(value);
  }
  return true;
}

CallError lacking(std::string_view key) {
  return {CallFailure::Uncertain, fmt::format("the reply has no usable {}", key)};
}

}  // namespace

const Document& Document::operator[](std::string_view key) const {
  static const Document missing;
  const auto found = std::ranges::find(children, key, &Document::name);
  return found != children.end() ? *found : missing;
}

std::optional<std::int64_t> Document::integer() const { return parse_integer(trim(text)); }

const Document& Document::need(std::string_view key) const {
  const Document& child = (*this)[key];
  if (!child.present()) throw lacking(key);
  return child;
}

const std::string& Document::need_text(std::string_view key) const {
  const Document& child = (*this)[key];
  if (child.text.empty()) throw lacking(key);
  return child.text;
}

int Document::need_count(std::string_view key) const {
  const std::int64_t count = (*this)[key].integer().value_or(-1);
  if (count < 0 || count > 1'000'000'000) throw lacking(key);
  return static_cast<int>(count);
}

std::optional<Document> parse_json_document(std::string_view bytes) {
  const std::string text = decode_text(bytes);
  if (text.empty() || text.size() > largest_document_bytes) return std::nullopt;
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (parser.allocate(text.size(), deepest_document) != simdjson::SUCCESS ||
      parser.parse(text.data(), text.size()).get(root) != simdjson::SUCCESS) {
    return std::nullopt;
  }
  Document holder;
  std::size_t budget = most_document_values;
  if ((!root.is_object() && !root.is_array()) || !add_json(holder, "", root, budget)) return std::nullopt;
  return std::move(holder.children.front());
}

Document json_reply(std::string_view body, std::string_view what) {
  if (std::optional<Document> document = parse_json_document(body)) return std::move(*document);
  throw CallError(CallFailure::Uncertain, fmt::format("the reply to {} is not JSON, or is too large", what));
}

}  // namespace nodetide
