#include "planning/devices/cel/lexer.hpp"

#include <algorithm>

#include "planning/devices/cel/numbers.hpp"
#include "planning/devices/cel/utf8.hpp"

namespace nodetide::cel {
namespace {

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  Token next() {
    skip_blanks();
    Token token{.offset = at_};
    if (at_ < source_.size()) token.kind = scan(token.content);
    token.text = source_.substr(token.offset, at_ - token.offset);
    return token;
  }

 private:
  [[nodiscard]] bool sees(std::string_view set, std::size_t ahead = 0) const {
    return at_ + ahead < source_.size() && set.find(source_[at_ + ahead]) != std::string_view::npos;
  }
  bool take(std::string_view text) {
    if (!source_.substr(at_).starts_with(text)) return false;
    at_ += text.size();
    return true;
  }
  bool take_one_of(std::string_view set) { return sees(set) && take(source_.substr(at_, 1)); }
  void skip(std::string_view set) { at_ = std::min(source_.find_first_not_of(set, at_), source_.size()); }

  void skip_blanks() {
    constexpr std::string_view blanks = " \t\r\n\f";
    for (skip(blanks); take("//"); skip(blanks)) at_ = std::min(source_.find('\n', at_), source_.size());
  }

  TokenKind scan(std::string& content) {
    constexpr std::string_view name_bytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    constexpr std::string_view quotes = "'\"";
    if (sees(decimal_digits) || (sees(".") && sees(decimal_digits, 1))) return scan_number();
    if (sees("bB") && sees(quotes, sees("rR", 1) ? 2 : 1)) throw Refusal("unsupported bytes literal", at_);
    if (sees(quotes, sees("rR") ? 1 : 0)) {
      content = scan_string();
      return TokenKind::String;
    }
    if (sees(name_bytes)) {
      skip(name_bytes);
      return TokenKind::Name;
    }
    for (const std::string_view pair : {"==", "!=", "<=", ">=", "&&", "||"}) {
      if (take(pair)) return TokenKind::Symbol;
    }
    if (take_one_of("()[]{}.,?:+-*/%!<>")) return TokenKind::Symbol;
    const std::size_t start = at_;
    throw Refusal("unexpected character '" + std::string(scan_character()) + "'", start);
  }

  TokenKind scan_number() {
    if (take("0x")) {
      skip("0123456789abcdefABCDEF");
    } else {
      skip(decimal_digits);
      const std::size_t whole_end = at_;
      if (sees(decimal_digits, 1) && take(".")) skip(decimal_digits);
      if (sees(decimal_digits, sees("+-", 1) ? 2 : 1) && take_one_of("eE")) {
        take_one_of("+-");
        skip(decimal_digits);
      }
      if (at_ != whole_end) return TokenKind::Double;
    }
    return take_one_of("uU") ? TokenKind::Uint : TokenKind::Int;
  }

  std::string scan_string() {
    const std::size_t start = at_;
    const bool raw = take_one_of("rR");
    const bool triple = source_.substr(at_, 3) == std::string(3, source_[at_]);
    const std::string_view quote = source_.substr(at_, triple ? 3 : 1);
    take(quote);
    std::string content;
    while (!take(quote)) {
      if (at_ == source_.size() || (!triple && sees("\r\n"))) throw Refusal("unterminated string", start);
      if (take("\r\n") || take("\r")) {
        content += '\n';
      } else if (!raw && sees("\\")) {
        content += scan_escape();
      } else {
        content += scan_character();
      }
    }
    return content;
  }

  std::string_view scan_character() {
    const std::string_view character = first_characters(source_.substr(at_), 1);
    if (encode_character(decode_character(character)) != character) throw Refusal("invalid UTF-8", at_);
    take(character);
    return character;
  }

  std::string scan_escape() {
    const std::size_t start = at_++;
    constexpr std::string_view letters = "abfnrtv\\'\"`?";
    constexpr std::string_view meanings = "\a\b\f\n\r\t\v\\'\"`?";
    if (sees(letters)) return {meanings[letters.find(source_[at_++])]};
    if (take_one_of("xX")) return scan_code(2, 16, start);
    if (take("u")) return scan_code(4, 16, start);
    if (take("U")) return scan_code(8, 16, start);
    if (sees("0123")) return scan_code(3, 8, start);
    throw Refusal("invalid escape", start);
  }

  std::string scan_code(std::size_t length, int base, std::size_t start) {
    const std::string_view digits = source_.substr(at_, length);
    const auto code = read_number<std::uint32_t>(digits, base);
    std::string character = code && digits.size() == length ? encode_character(*code) : "";
    if (character.empty()) throw Refusal("invalid escape", start);
    take(digits);
    return character;
  }

  std::string_view source_;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  Lexer lexer(source);
  std::vector<Token> tokens;
  while (tokens.empty() || tokens.back().kind != TokenKind::End) tokens.push_back(lexer.next());
  return tokens;
}

}  // namespace nodetide::cel
