#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nodetide::cloud {

inline constexpr std::size_t largest_tree_bytes = std::size_t{32} << 20U;
inline constexpr std::size_t deepest_tree = 64;
inline constexpr std::size_t most_tree_values = 1'000'000;

// A JSON value or an XML element. Numbers and booleans are text, so "7" and 7 read alike. A JSON null is left out.
struct Tree {
  // Its key in an object, or its element's name. Empty in a JSON array.
  std::string name;
  std::string text;
  // Members, items or child elements, in order.
  std::vector<Tree> children;
  bool present = false;

  // The first child of this name, or an empty tree that is not `present`.
  [[nodiscard]] const Tree& operator[](std::string_view key) const;
  [[nodiscard]] std::optional<std::int64_t> integer() const;

  // For what a reply must hold. They throw CallError (Uncertain), so that a reply with a gap never reads as zero.
  [[nodiscard]] const Tree& need(std::string_view key) const;
  // Not empty.
  [[nodiscard]] const std::string& need_text(std::string_view key) const;
  // From 0 to a billion.
  [[nodiscard]] int need_count(std::string_view key) const;
};

// A JSON object or array, after any byte order mark. Empty if it is malformed or past a limit.
std::optional<Tree> parse_json_tree(std::string_view text);
// The same for a 2xx reply. Throws CallError (Uncertain), which names `what` and quotes nothing.
Tree json_reply(std::string_view body, std::string_view what);

}  // namespace nodetide::cloud
