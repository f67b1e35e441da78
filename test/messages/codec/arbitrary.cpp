#include "test/messages/codec/arbitrary.hpp"

#include <rapidcheck.h>

#include <array>

namespace nodetide::arbitrary {

std::int64_t between(std::int64_t least, std::int64_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

std::int64_t word() {
  using Bounds = std::numeric_limits<std::int64_t>;
  if (between(0, 15) == 15) return between(0, 1) == 0 ? Bounds::min() : Bounds::max();
  return *rc::gen::arbitrary<std::int64_t>();
}

std::string text() {
  using std::string_view_literals::operator""sv;
  constexpr std::array pieces{"a"sv, "web-1"sv, " "sv, R"(")"sv, R"(\)"sv, "\n"sv, "\0"sv, "[{"sv, "é"sv, "🌊"sv};
  std::string result;
  for (std::int64_t left = between(0, 3); left > 0; --left) result += pieces.at(between(0, pieces.size() - 1));
  return result;
}

std::string text_of(std::string_view characters) {
  std::string result;
  for (std::int64_t left = between(0, 8); left > 0; --left)
    result += characters[between(0, std::ssize(characters) - 1)];
  return result;
}

Time time() {
  const Time first = std::chrono::sys_days{std::chrono::year{1900} / 1 / 1};
  const Time whole = first + between(0, (259 * 365 * 24h) / 1s) * 1s;
  return whole + between(0, 1) * between(0, 999'999'999) * 1ns;
}

}  // namespace nodetide::arbitrary
