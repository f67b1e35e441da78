#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "messages/codec/record.hpp"
#include "messages/model/time.hpp"

namespace nodetide {

// The minutes at which a cron expression fires. Each field has a bit for every value that matches.
struct Cron {
  std::uint64_t minutes = 0;
  std::uint64_t hours = 0;
  std::uint64_t days = 0;
  std::uint64_t months = 0;
  // Sunday is 0.
  std::uint64_t weekdays = 0;
  // Both the days and the weekdays are restricted. Cron then fires on a day that matches either.
  bool either_day = false;

  // Five fields, or a shorthand such as @daily. Throws InputError.
  static Cron parse(std::string_view text);

  // The first firing after `time`, both on the same wall clock. No value if it never fires.
  [[nodiscard]] std::optional<Time> next_after(Time time) const;

  NODETIDE_STORED_RECORD(Cron, "Cron", (minutes, "minutes"), (hours, "hours"), (days, "days"), (months, "months"),
                         (weekdays, "weekdays"), (either_day, "either_day"));
};

// From this time on, a time zone's clocks are this far ahead of UTC.
struct ZoneOffset {
  Time from;
  Duration ahead{};
  NODETIDE_STORED_RECORD(ZoneOffset, "ZoneOffset", (from, "from"), (ahead, "ahead"));
};

// Windows of one length, each of which opens when a cron expression fires.
struct Schedule {
  Cron opens;
  Duration length{};
  // In order, and empty for UTC. The edge looks them up, so that the core reads no file and replays exactly.
  std::vector<ZoneOffset> offsets;

  [[nodiscard]] std::optional<Time> next_opening(Time after) const;
  // When the oldest window that is open at `now` closes, if one is open.
  [[nodiscard]] std::optional<Time> open_until(Time now) const;

  NODETIDE_STORED_RECORD(Schedule, "Schedule", (opens, "opens"), (length, "length"), (offsets, "offsets"));
};

}  // namespace nodetide
