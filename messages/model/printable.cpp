#include "messages/model/printable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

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

// What terminals obey, what reorders or breaks a line, and what Unicode lets a display show as nothing.
constexpr auto unseen_characters = std::to_array<std::pair<unsigned, unsigned>>({{0x80, 0x9f},
                                                                                 {0xad, 0xad},
                                                                                 {0x34f, 0x34f},
                                                                                 {0x61c, 0x61c},
                                                                                 {0x115f, 0x1160},
                                                                                 {0x17b4, 0x17b5},
                                                                                 {0x180b, 0x180f},
                                                                                 {0x200b, 0x200f},
                                                                                 {0x2028, 0x202e},
                                                                                 {0x2060, 0x206f},
                                                                                 {0x3164, 0x3164},
                                                                                 {0xfe00, 0xfe0f},
                                                                                 {0xfeff, 0xfeff},
                                                                                 {0xffa0, 0xffa0},
                                                                                 {0xfff0, 0xfffb},
                                                                                 {0x1bca0, 0x1bca3},
                                                                                 {0x1d173, 0x1d17a},
                                                                                 {0xe0000, 0xe0fff}});

void append_multibyte(std::string& line, std::string_view bytes) {
  unsigned code = static_cast<unsigned char>(bytes.front()) & (0x7fU >> bytes.size());
  for (const char byte : bytes.substr(1)) code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3fU);
  const auto holds = [&](const auto& range) { return code >= range.first && code <= range.second; };
  if (std::ranges::none_of(unseen_characters, holds)) {
    line += bytes;
  } else if (code < 0x10000U) {
    line += fmt::format("\\u{:04x}", code);
  } else {
    line += fmt::format("\\u{:04x}\\u{:04x}", 0xd800U + ((code - 0x10000U) >> 10U), 0xdc00U + (code & 0x3ffU));
  }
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
    } else {
      append_multibyte(line, text.substr(0, length));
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
