#include "messages/model/printable.hpp"

#include <fmt/core.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <array>
#include <utility>

namespace nodetide {
namespace {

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

void append_multibyte(std::string& line, std::string_view bytes, unsigned code) {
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
    rapidjson::MemoryStream stream(text.data(), text.size());
    unsigned code = 0;
    const bool valid = rapidjson::UTF8<>::Decode(stream, &code);
    const std::size_t length = valid ? stream.Tell() : 1;
    if (!valid) {
      line += "\\ufffd";
    } else if (length == 1) {
      append_ascii(line, text[0], in_quotes);
    } else {
      append_multibyte(line, text.substr(0, length), code);
    }
    text.remove_prefix(length);
  }
}

std::string printable(std::string_view text) {
  std::string line;
  append_escaped(line, text, false);
  return line;
}

}  // namespace nodetide
