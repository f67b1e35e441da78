#include "support/text/encoding.hpp"

#include <gtest/gtest.h>

namespace nodetide {
namespace {

std::string utf16_bytes(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const unsigned unit : text) {
    const auto low = static_cast<char>(unit);
    const auto high = static_cast<char>(unit >> 8U);
    bytes += big_endian ? std::string{high, low} : std::string{low, high};
  }
  return bytes;
}

std::string decoded_in_pieces(std::string_view bytes, std::size_t size) {
  const PieceSource next = decode_pieces([&] {
    const std::string_view piece = bytes.substr(0, size);
    bytes.remove_prefix(piece.size());
    return std::string(piece);
  });
  std::string text;
  for (std::string piece = next(); !piece.empty(); piece = next()) text += piece;
  return text;
}

TEST(Encoding, EveryEncodingGivesTheSameTextWhereverThePiecesEnd) {
  const std::string text = "a: \u00e9\u65e5\U0001f600\r\n";
  const std::u16string wide = u"a: \u00e9\u65e5\U0001f600\r\n";
  for (const std::string& bytes : {text, "\ufeff" + text, utf16_bytes(u"\ufeff" + wide, false),
                                   utf16_bytes(u"\ufeff" + wide, true), utf16_bytes(wide, false)}) {
    EXPECT_EQ(decode_text(bytes), text);
    for (std::size_t size = 4; size <= bytes.size(); ++size) EXPECT_EQ(decoded_in_pieces(bytes, size), text);
  }
}

TEST(Encoding, ReadsTheShortestInputsAndLongOnes) {
  for (const char* empty : {"", "\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}) EXPECT_EQ(decode_text(empty), "");
  EXPECT_EQ(decode_text("a"), "a");
  EXPECT_EQ(decode_text(utf16_bytes(std::u16string(200'000, u'a'), false)), std::string(200'000, 'a'));
}

TEST(Encoding, DamageDoesNotEndTheText) {
  EXPECT_EQ(decode_text("# caf\xE9\na: 1"), "# caf\xE9\na: 1");
  EXPECT_EQ(decode_text(utf16_bytes(std::u16string{0xfeff, 0xdc00, u'a'}, false)), "\ufffda");
}

}  // namespace
}  // namespace nodetide
