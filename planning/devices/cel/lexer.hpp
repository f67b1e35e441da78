#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace nodetide::cel {

// The text is not understood, or is past a limit.
struct Refusal : std::runtime_error {
  Refusal(const std::string& why, std::size_t at) : std::runtime_error(why), offset(at) {}
  std::size_t offset;
};

enum class TokenKind : std::uint8_t { End, Symbol, Name, Int, Uint, Double, String };

struct Token {
  TokenKind kind = TokenKind::End;
  std::size_t offset = 0;
  // As written. A number has no sign.
  std::string_view text;
  // What a string stands for.
  std::string content;
};

// The last token is an End. Throws Refusal.
std::vector<Token> tokenize(std::string_view source);

}  // namespace nodetide::cel
