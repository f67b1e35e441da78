#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace nodetide::cel {

inline constexpr std::string_view decimal_digits = "0123456789";

// All of the text, or nothing. An integer may be given a base.
template <class Number, class... Base>
std::optional<Number> read_number(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

}  // namespace nodetide::cel
