#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nodetide {

inline constexpr std::size_t largest_document_bytes = std::size_t{32} << 20U;
inline constexpr std::size_t deepest_document = 64;
inline constexpr std::size_t most_document_values = 1'000'000;

// A JSON or YAML value, or an XML element. Numbers and booleans keep the text they were written with, so "7" and 7
// read alike, and the label 1.30 does not become 1.3.
struct Document {
  // A literal is a number or a boolean.
  enum class Kind : std::uint8_t { Null, Text, Literal, List, Map };

  // Its key in a map, or its element's name. Empty in a list.
  std::string name;
  std::string text;
  // Members, items or child elements.
  std::vector<Document> children;
  Kind kind = Kind::Null;
  // Known for YAML only. A member has its key's line.
  int line = 1;

  [[nodiscard]] bool present() const { return kind != Kind::Null; }
  [[nodiscard]] bool is_scalar() const { return kind == Kind::Text || kind == Kind::Literal; }
  // The first child of this name, or a null.
  [[nodiscard]] const Document& operator[](std::string_view key) const;
  [[nodiscard]] std::optional<std::int64_t> integer() const;

  // For what a reply must hold. They throw CallError (Uncertain), so that a reply with a gap never reads as zero.
  [[nodiscard]] const Document& need(std::string_view key) const;
  // Not empty.
  [[nodiscard]] const std::string& need_text(std::string_view key) const;
  // From 0 to a billion.
  [[nodiscard]] int need_count(std::string_view key) const;
};

// A JSON object or array. Null members and items are left out. Empty if it is malformed or past a limit.
std::optional<Document> parse_json_document(std::string_view bytes);
// The same for a 2xx reply. Throws CallError (Uncertain), which names `what` and quotes nothing.
Document json_reply(std::string_view body, std::string_view what);

}  // namespace nodetide
