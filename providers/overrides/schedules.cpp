#include "providers/overrides/schedules.hpp"

#include <absl/time/time.h>

#include <algorithm>
#include <cctype>

namespace nodetide::overrides {
namespace {

// A schedule carries its zone's changes of clock for these years, and keeps the last offset after them.
constexpr int first_zone_year = 2025;
constexpr int last_zone_year = 2060;

std::vector<ZoneOffset> read_zone(const Field& field) {
  const std::string name = field.text();
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '/' || c == '_' || c == '-' || c == '+';
  };
  // The library would also take a path, or the zone of whatever machine this runs on.
  const bool named = !name.empty() && name.front() != '/' && name != "localtime" && std::ranges::all_of(name, is_plain);
  absl::TimeZone zone;
  if (!named || !absl::LoadTimeZone(name, &zone)) {
    field.refuse(absl::LoadTimeZone("Europe/Berlin", &zone)
                     ? "unknown time zone; write a name from the tz database, such as Europe/Berlin"
                     : "there is no tz database in /usr/share/zoneinfo; install tzdata, or give the schedule in UTC");
  }

  std::vector<ZoneOffset> offsets;
  absl::Time time = absl::FromCivil(absl::CivilYear(first_zone_year), absl::UTCTimeZone());
  for (absl::TimeZone::CivilTransition change;; time = zone.At(change.to).trans) {
    offsets.push_back({Time(absl::ToUnixSeconds(time) * 1s), zone.At(time).offset * 1s});
    if (!zone.NextTransition(time, &change) || change.to.year() > last_zone_year) return offsets;
  }
}

}  // namespace

std::optional<Schedule> read_schedule(const Field& field) {
  const Field cron = field["schedule"];
  if (!cron.present()) {
    for (const char* key : {"duration", "timeZone"}) {
      if (field[key].present()) field[key].refuse("this needs a schedule; add one, or remove this");
    }
    return std::nullopt;
  }
  if (!field["duration"].present()) cron.refuse("a schedule needs a duration; add one, such as duration: 8h");
  const std::string text = cron.text();
  Schedule schedule{.opens = cron.blame([&] { return Cron::parse(text); }), .length = field["duration"].duration(1min)};
  if (field["timeZone"].present()) schedule.offsets = read_zone(field["timeZone"]);
  return schedule;
}

}  // namespace nodetide::overrides
