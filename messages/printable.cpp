#include "messages/printable.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace nodetide {
namespace {

// The length of the well-formed UTF-8 character of several bytes that starts the text, or zero.
std::size_t multibyte_length(std::string_view text) {
  const auto byte = [&](std::size_t at) { return at < text.size() ? static_cast<unsigned char>(text[at]) : 0U; };
  const auto follows = [&](std::size_t at) { return (byte(at) & 0xc0U) == 0x80U; };
  const unsigned head = (byte(0) << 8U) | byte(1);
  if (!follows(1) || head < 0xc280U) return 0;
  if (head < 0xe000U) return 2;
  const bool surrogate = head >= 0xeda0U && head < 0xee00U;
  if (!follows(2) || head < 0xe0a0U || surrogate) return 0;
  if (head < 0xf000U) return 3;
  return follows(3) && head >= 0xf090U && head < 0xf490U ? 4 : 0;
}

void append_ascii(std::string& line, char c, bool in_quotes) {
  if (c == '\n') {
    line += "\\n";
  } else if (c < ' ' || c == '\x7f') {
    line += fmt::format("\\u{:04x}", static_cast<int>(c));
  } else {
    if (in_quotes && (c == '"' || c == '\\')) line += '\\';
    line += c;
  }
}

}  // namespace

void append_escaped(std::string& line, std::string_view text, bool in_quotes) {
  while (!text.empty()) {
    const std::size_t length = multibyte_length(text);
    if (static_cast<unsigned char>(text[0]) < 0x80U) {
      append_ascii(line, text[0], in_quotes);
    } else if (length == 0) {
      line += "\\ufffd";
    } else if (text[0] == '\xc2' && static_cast<unsigned char>(text[1]) < 0xa0U) {
      // Terminals obey this second range of control characters too.
      line += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[1]));
    } else {
      line += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
}

std::string printable(std::string_view text) {
  std::string line;
  append_escaped(line, text, false);
  return line;
}

}  // namespace nodetide
