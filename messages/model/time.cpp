#include "messages/model/time.hpp"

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

// Parsed times are clamped to this span: any two can be subtracted, and any one moved by a century, without overflow.
constexpr std::chrono::sys_seconds earliest_time = std::chrono::sys_days{std::chrono::year{1900} / 1 / 1};
constexpr std::chrono::sys_seconds latest_time = std::chrono::sys_days{std::chrono::year{2160} / 1 / 1};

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

void append_padded(std::string& text, std::int64_t number, std::size_t width) {
  const std::string digits = std::to_string(number);
  text.append(width - std::min(width, digits.size()), '0').append(digits);
}

// `ticks / unit` in decimal, for a unit that is a power of ten.
std::string decimal_count(std::uint64_t ticks, std::uint64_t unit) {
  std::string text = std::to_string(ticks / unit);
  if (ticks % unit == 0) return text;
  text += "." + std::to_string(unit + (ticks % unit)).substr(1);
  text.erase(text.find_last_not_of('0') + 1);
  return text;
}

// The two digits at this place, or a number too large for any field.
int digit_pair(std::string_view text, std::size_t at) {
  constexpr int invalid = 10'000;
  return is_time_digit(text[at]) && is_time_digit(text[at + 1]) ? ((text[at] - '0') * 10) + (text[at + 1] - '0')
                                                                : invalid;
}

std::optional<std::chrono::minutes> parse_utc_offset(std::string_view text) {
  if (text == "Z" || text == "z") return 0min;
  if (text.size() != 6 || (text[0] != '+' && text[0] != '-') || text[3] != ':') return std::nullopt;
  const int hours = digit_pair(text, 1);
  const int minutes = digit_pair(text, 4);
  if (hours > 23 || minutes > 59) return std::nullopt;
  return (text[0] == '-' ? -1 : 1) * (hours * 1h + minutes * 1min);
}

// The first 19 characters: "2024-02-29T23:59:59".
std::optional<std::chrono::sys_seconds> parse_civil_time(std::string_view text) {
  if (text[4] != '-' || text[7] != '-' || (text[10] != 'T' && text[10] != 't') || text[13] != ':' || text[16] != ':') {
    return std::nullopt;
  }
  const int year = (digit_pair(text, 0) * 100) + digit_pair(text, 2);
  const int month = digit_pair(text, 5);
  const int day = digit_pair(text, 8);
  const int hour = digit_pair(text, 11);
  const int minute = digit_pair(text, 14);
  const int second = digit_pair(text, 17);
  if (year > 9999 || month > 12 || day > 31 || hour > 23 || minute > 59 || second > 59) return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year{year} / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days{date} + hour * 1h + minute * 1min + second * 1s;
}

}  // namespace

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
  constexpr std::uint64_t microsecond = 1000;
  constexpr std::uint64_t millisecond = 1000 * microsecond;
  constexpr std::uint64_t second = 1000 * millisecond;
  constexpr std::uint64_t minute = 60 * second;
  constexpr std::uint64_t hour = 60 * minute;
  if (duration == 0s) return "0s";

  // Unsigned, because the most negative duration has no positive twin.
  auto ticks = static_cast<std::uint64_t>(duration.count());
  std::string text;
  if (duration < 0s) {
    ticks = 0 - ticks;
    text = "-";
  }
  if (ticks < microsecond) return text + std::to_string(ticks) + "ns";
  if (ticks < millisecond) return text + decimal_count(ticks, microsecond) + "us";
  if (ticks < second) return text + decimal_count(ticks, millisecond) + "ms";
  if (ticks >= hour) text += std::to_string(ticks / hour) + "h";
  if (ticks % hour >= minute) text += std::to_string(ticks % hour / minute) + "m";
  if (ticks % minute > 0) text += decimal_count(ticks % minute, second) + "s";
  return text;
}

std::optional<Time> parse_time(std::string_view text) {
  constexpr std::size_t civil_length = 19;
  if (text.size() <= civil_length) return std::nullopt;
  const std::optional<std::chrono::sys_seconds> civil = parse_civil_time(text);
  text.remove_prefix(civil_length);

  Duration fraction{};
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    const std::string_view digits = take_time_digits(text);
    if (digits.empty()) return std::nullopt;
    fraction = fraction_of(1s, digits);
  }
  const std::optional<std::chrono::minutes> offset = parse_utc_offset(text);
  if (!civil || !offset) return std::nullopt;

  const std::chrono::sys_seconds utc = *civil - *offset;
  if (utc < earliest_time) return earliest_time;
  if (utc >= latest_time) return latest_time;
  return utc + fraction;
}

std::string format_time(Time time, int fraction_digits) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const auto day = std::chrono::floor<std::chrono::days>(seconds);
  const std::chrono::year_month_day date{day};
  const std::chrono::hh_mm_ss clock{seconds - day};

  std::string text;
  append_padded(text, static_cast<int>(date.year()), 4);
  append_padded(text += '-', static_cast<unsigned>(date.month()), 2);
  append_padded(text += '-', static_cast<unsigned>(date.day()), 2);
  append_padded(text += 'T', clock.hours().count(), 2);
  append_padded(text += ':', clock.minutes().count(), 2);
  append_padded(text += ':', clock.seconds().count(), 2);
  if (fraction_digits > 0) {
    const Duration fraction = (time.time_since_epoch() % 1s + 1s) % 1s;
    append_padded(text += '.', fraction.count(), 9);
    text.resize(text.size() - static_cast<std::size_t>(9 - std::min(fraction_digits, 9)));
  }
  return text + 'Z';
}

}  // namespace nodetide
