#include "messages/model/schedule.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>

namespace nodetide {
namespace {

bool has_bit(std::uint64_t bits, unsigned value) { return ((bits >> value) & 1U) != 0; }

bool fires_on(const Cron& cron, std::chrono::sys_days day) {
  const std::chrono::year_month_day date(day);
  const bool by_day = has_bit(cron.days, static_cast<unsigned>(date.day()));
  const bool by_weekday = has_bit(cron.weekdays, std::chrono::weekday(day).c_encoding());
  return has_bit(cron.months, static_cast<unsigned>(date.month())) &&
         (cron.either_day ? by_day || by_weekday : by_day && by_weekday);
}

Duration ahead_at(const std::vector<ZoneOffset>& offsets, Time time) {
  if (offsets.empty()) return {};
  const auto later = std::ranges::upper_bound(offsets, time, {}, &ZoneOffset::from);
  return later == offsets.begin() ? later->ahead : std::prev(later)->ahead;
}

// A time that the clocks repeat means its first occurrence. One that they skip is read as if they had not been changed
// yet, so that no window is left out.
Time to_utc(const std::vector<ZoneOffset>& offsets, Time local) {
  const Duration before = ahead_at(offsets, local - 24h);
  const Duration after = ahead_at(offsets, local + 24h);
  const bool changed = ahead_at(offsets, local - before) != before && ahead_at(offsets, local - after) == after;
  return local - (changed ? after : before);
}

// A schedule for every hour also opens in the hour that the clocks repeat, or "always" would have a gap each autumn.
std::optional<Time> opening_in_repeated_hour(const Schedule& schedule, Time after) {
  constexpr std::uint64_t every_hour = (1U << 24U) - 1;
  const Duration ahead = ahead_at(schedule.offsets, after + 2h);
  if (schedule.opens.hours != every_hour || ahead >= ahead_at(schedule.offsets, after - 2h)) return std::nullopt;
  const std::optional<Time> local = schedule.opens.next_after(after + ahead);
  return local && ahead_at(schedule.offsets, *local - ahead) == ahead ? std::optional(*local - ahead) : std::nullopt;
}

}  // namespace

std::optional<Time> Cron::next_after(Time time) const {
  // Two leap days are at most eight years apart.
  const std::chrono::sys_days first = std::chrono::floor<std::chrono::days>(time);
  for (std::chrono::sys_days day = first; day <= first + std::chrono::days(8 * 366); ++day) {
    if (!fires_on(*this, day)) continue;
    for (unsigned minute = 0; minute < 24 * 60; ++minute) {
      const Time firing = day + std::chrono::minutes(minute);
      if (firing > time && has_bit(hours, minute / 60) && has_bit(minutes, minute % 60)) return firing;
    }
  }
  return std::nullopt;
}

std::optional<Time> Schedule::next_opening(Time after) const {
  std::optional<Time> local = after + std::min(ahead_at(offsets, after - 24h), ahead_at(offsets, after));
  while ((local = opens.next_after(*local))) {
    const Time opening = to_utc(offsets, *local);
    if (opening > after) return std::min(opening, opening_in_repeated_hour(*this, after).value_or(opening));
  }
  return std::nullopt;
}

std::optional<Time> Schedule::open_until(Time now) const {
  const std::optional<Time> opened = next_opening(now - length);
  return opened && *opened <= now ? std::optional(*opened + length) : std::nullopt;
}

}  // namespace nodetide
