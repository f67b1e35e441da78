#include "planning/devices/cel/pattern.hpp"

#include <re2/re2.h>

#include <array>

#include "planning/devices/cel/functions.hpp"

namespace nodetide::cel {

struct Pattern {
  Pattern(std::string_view text, const RE2::Options& options) : expression({text.data(), text.size()}, options) {}
  RE2 expression;
};

namespace {

// Whether the pattern matches, or else the text of its first match.
template <bool WantsText>
Value search_pattern(const Call& call) {
  std::string why;
  const auto compiled = call.pattern == nullptr ? compile_pattern(call[1].text, call.arena, why) : nullptr;
  const Pattern* pattern = compiled ? compiled.get() : call.pattern;
  if (pattern == nullptr) return call.arena.error({why});
  const std::string_view text = call[0].text;
  call.arena.spend((text.size() + 1) * static_cast<std::size_t>(pattern->expression.ProgramSize()) / 16);
  re2::StringPiece match;
  const bool found =
      pattern->expression.Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, &match, WantsText ? 1 : 0);
  return WantsText ? make_string(found ? std::string_view(match.data(), match.size()) : "") : make_bool(found);
}

constexpr auto pattern_table = std::to_array<Function>({
    {"matches", "ss", search_pattern<false>},
    {".matches", "ss", search_pattern<false>},
    {".find", "ss", search_pattern<true>},
});

}  // namespace

std::span<const Function> pattern_functions() { return pattern_table; }

std::shared_ptr<const Pattern> compile_pattern(std::string_view text, Arena& arena, std::string& why) {
  arena.spend(8'000 + (text.size() * 16));
  for (std::size_t at = text.find('\\'); at != std::string_view::npos; at = text.find('\\', at + 2)) {
    const std::string_view escape = text.substr(at, 2);
    // RE2 spells out a Unicode class while it parses, before its own limit applies.
    if (escape == "\\p" || escape == "\\P") arena.spend(8'000);
    // RE2 has this and Go does not.
    if (escape == "\\C") {
      why = "invalid regular expression (invalid escape sequence: \\C)";
      return nullptr;
    }
  }
  RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(256 * 1024);
  auto pattern = std::make_shared<const Pattern>(text, options);
  if (pattern->expression.ok()) return pattern;
  why = "invalid regular expression (" + pattern->expression.error() + ")";
  return nullptr;
}

}  // namespace nodetide::cel
