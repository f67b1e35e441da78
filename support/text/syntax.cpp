#include "support/text/syntax.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/text.hpp"

namespace nodetide {
namespace {

bool is_lower_or_digit(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }

bool is_label_text(std::string_view text) {
  return std::ranges::all_of(
      text, [](char c) { return is_lower_or_digit(c) || is_upper(c) || c == '-' || c == '_' || c == '.'; });
}

}  // namespace

bool is_dns_name(std::string_view text, bool dots) {
  return !text.empty() && is_lower_or_digit(text.front()) && is_lower_or_digit(text.back()) &&
         std::ranges::all_of(text, [&](char c) { return is_lower_or_digit(c) || c == '-' || (dots && c == '.'); });
}

bool is_qualified_name(std::string_view text) {
  if (const auto slash = text.find('/'); slash != std::string_view::npos) {
    if (!is_dns_name(text.substr(0, slash), true)) return false;
    text.remove_prefix(slash + 1);
  }
  return !text.empty() && is_label_text(text);
}

std::optional<std::pair<std::string, std::string>> parse_label(std::string_view text) {
  const auto equals = text.find('=');
  if (equals == std::string_view::npos) return std::nullopt;
  const std::string_view key = trim(text.substr(0, equals));
  const std::string_view value = trim(text.substr(equals + 1));
  if (!is_qualified_name(key) || !is_label_text(value)) return std::nullopt;
  return std::pair(std::string(key), std::string(value));
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 100;
  return fmt::format("\"{}{}\"", text.substr(0, longest), text.size() > longest ? "..." : "");
}

}  // namespace nodetide
