#include "planning/devices/cel/utf8.hpp"

#include <algorithm>

namespace nodetide::cel {
namespace {

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80; }

}  // namespace

std::int64_t count_characters(std::string_view text) { return std::ranges::count_if(text, starts_character); }

std::string_view first_characters(std::string_view text, std::int64_t count) {
  std::size_t end = 0;
  for (; count > 0 && end < text.size(); --count) {
    ++end;
    while (end < text.size() && !starts_character(text[end])) ++end;
  }
  return text.substr(0, end);
}

std::string encode_character(std::uint32_t code) {
  if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return {};
  if (code < 0x80) return {static_cast<char>(code)};
  std::string bytes;
  // Each byte that follows leaves the first with one bit less.
  std::uint32_t room = 0x40;
  for (; code >= room; code >>= 6U, room >>= 1U) bytes.insert(bytes.begin(), static_cast<char>(0x80U | (code & 0x3FU)));
  return static_cast<char>((0x100 - (2 * room)) | code) + bytes;
}

std::uint32_t decode_character(std::string_view character) {
  std::uint32_t code = static_cast<unsigned char>(character.front());
  if (character.size() == 1 || character.size() > 4) return code;
  code &= 0x7FU >> character.size();
  for (const char byte : character.substr(1)) code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
  return code;
}

}  // namespace nodetide::cel
