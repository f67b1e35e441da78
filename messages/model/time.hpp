#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace nodetide {

using Duration = std::chrono::nanoseconds;
// Wall time. Within one process it never steps: it is the time at start plus the time elapsed.
using Time = std::chrono::sys_time<Duration>;
using namespace std::chrono_literals;

// Parsed times are clamped to this span: any two can be subtracted, and any one moved by a century, without overflow.
inline constexpr Time earliest_time = std::chrono::sys_days{std::chrono::year{1900} / 1 / 1};
inline constexpr Time latest_time = std::chrono::sys_days{std::chrono::year{2160} / 1 / 1};

// Go's syntax: "90s", "1h30m", ".5s".
std::optional<Duration> parse_duration(std::string_view text);
// The shortest text that parse_duration reads back exactly: "10m", "1h30m", "1.5s", "0s".
std::string format_duration(Duration duration);

// RFC 3339, with any fraction and offset.
std::optional<Time> parse_time(std::string_view text);
// RFC 3339 in UTC, with exactly this many fractional digits (0 to 9).
std::string format_time(Time time, int fraction_digits = 0);

// Lowers `deadline` to `candidate` if that comes first.
inline void keep_earliest(std::optional<Time>& deadline, std::optional<Time> candidate) {
  if (candidate && (!deadline || *candidate < *deadline)) deadline = candidate;
}

}  // namespace nodetide
