#include "messages/model/time.hpp"

#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace nodetide {
namespace {

__extension__ using WideTicks = __int128;

struct TimeUnit {
  std::string_view name;
  Duration length;
};

constexpr std::array<TimeUnit, 8> time_units{
    {{"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}, {"us", 1us}, {"\u00b5s", 1us}, {"\u03bcs", 1us}, {"ns", 1ns}}};

bool is_time_digit(char c) { return c >= '0' && c <= '9'; }

std::string_view take_time_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_time_digit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

// The share of `unit` that these digits stand for after a decimal point, rounded down.
Duration fraction_of(Duration unit, std::string_view digits) {
  std::int64_t ticks = 0;
  for (std::size_t at = digits.size(); at > 0; --at) ticks = (ticks + (digits[at - 1] - '0') * unit.count()) / 10;
  return Duration{ticks};
}

// One number and its unit.
std::optional<WideTicks> take_duration_piece(std::string_view& text) {
  const std::string_view whole = take_time_digits(text);
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take_time_digits(text);
  }
  const std::string_view name = text.substr(0, text.find_first_of(".0123456789"));
  text.remove_prefix(name.size());
  const auto* unit = std::ranges::find(time_units, name, &TimeUnit::name);
  if (unit == time_units.end() || (whole.empty() && fraction.empty())) return std::nullopt;

  WideTicks count = 0;
  for (const char digit : whole) {
    count = count * 10 + (digit - '0');
    if (count > WideTicks{Duration::max().count()} + 1) return std::nullopt;
  }
  return count * unit->length.count() + fraction_of(unit->length, fraction).count();
}

// Whether the text is the pattern with any digit in place of each 0, and any character in place of each ?.
bool has_time_shape(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(text, pattern, [](char c, char wanted) {
    return wanted == '0' ? is_time_digit(c) : wanted == '?' || c == wanted;
  });
}

// Abseil also takes blanks, short fields, leap seconds and words such as "infinite-future", which Kubernetes does not.
bool is_strict_time(std::string_view text) {
  if (!has_time_shape(text.substr(0, 19), "0000-00-00?00:00:00") || text[17] > '5') return false;
  if (text.find('\0') != std::string_view::npos) return false;
  const std::string_view end = text.substr(text.size() - 6);
  return end.ends_with('Z') || end.ends_with('z') || has_time_shape(end, "+00:00") || has_time_shape(end, "-00:00");
}

}  // namespace

// Abseil's parser differs from Go's: it refuses the micro sign and the most negative duration, and takes "inf".
std::optional<Duration> parse_duration(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return Duration{};
  if (text.empty()) return std::nullopt;

  const WideTicks longest = WideTicks{Duration::max().count()} + (negative ? 1 : 0);
  WideTicks total = 0;
  while (!text.empty()) {
    const std::optional<WideTicks> piece = take_duration_piece(text);
    if (!piece) return std::nullopt;
    total += *piece;
    if (total > longest) return std::nullopt;
  }
  return Duration{static_cast<std::int64_t>(negative ? -total : total)};
}

std::string format_duration(Duration duration) {
  return duration == 0s ? "0s" : absl::FormatDuration(absl::FromChrono(duration));
}

std::optional<Time> parse_time(std::string_view text) {
  absl::Time time;
  if (!is_strict_time(text) || !absl::ParseTime(absl::RFC3339_full, {text.data(), text.size()}, &time, nullptr)) {
    return std::nullopt;
  }
  return std::clamp(Time(Duration(absl::ToUnixNanos(time))), earliest_time, latest_time);
}

std::string format_time(Time time, int fraction_digits) {
  return absl::FormatTime("%E4Y-%m-%d%ET%H:%M:%E" + std::to_string(fraction_digits) + "SZ",
                          absl::FromUnixNanos(time.time_since_epoch().count()), absl::UTCTimeZone());
}

}  // namespace nodetide
