#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <cctype>
#include <utility>
#include "messages/model/schedule.hpp"
#include "messages/model/text.hpp"

namespace nodetide {
namespace {

struct CronField {
  std::string_view noun;
  int least = 0;
  int most = 0;
  // Three letters for each value from `least` on, if its values have names.
  std::string_view names;
  // Where a range that gives no end stops.
  int open_end = most;
};

constexpr int longest_cron_step = 1000;

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> cron_shorthands{{{"@hourly", "0 * * * *"},
                                                                                        {"@daily", "0 0 * * *"},
                                                                                        {"@midnight", "0 0 * * *"},
                                                                                        {"@weekly", "0 0 * * 0"},
                                                                                        {"@monthly", "0 0 1 * *"},
                                                                                        {"@yearly", "0 0 1 1 *"},
                                                                                        {"@annually", "0 0 1 1 *"}}};

int cron_value(std::string_view text, const CronField& field) {
  for (std::size_t at = 0; at < field.names.size(); at += 3) {
    if (field.names.substr(at, 3) == text) return field.least + static_cast<int>(at / 3);
  }
  const std::optional<std::int64_t> number = parse_integer(text);
  if (number && *number >= field.least && *number <= field.most) return static_cast<int>(*number);
  throw InputError(fmt::format("'{:.20}' is no {}; write {} to {}", text, field.noun, field.least, field.most));
}

// One item of a list: "*", "5", "1-5", "*/15", "mon-fri/2" or "5/10".
std::uint64_t cron_range(std::string_view text, const CronField& field) {
  const std::size_t slash = text.find('/');
  const bool stepped = slash != std::string_view::npos;
  const int step = stepped ? cron_value(text.substr(slash + 1), {"step", 1, longest_cron_step}) : 1;
  text = text.substr(0, slash);
  int first = field.least;
  int last = field.open_end;
  if (const std::size_t dash = text.find('-'); dash != std::string_view::npos) {
    first = cron_value(text.substr(0, dash), field);
    last = cron_value(text.substr(dash + 1), field);
  } else if (text != "*" && text != "?") {
    first = cron_value(text, field);
    last = stepped ? std::max(first, last) : first;
  }
  // As in sat-sun.
  if (field.names.starts_with("sun") && first > 0 && last == 0) last = 7;
  if (first > last) throw InputError(fmt::format("the range '{:.20}' runs backwards; write it as two ranges", text));
  std::uint64_t bits = 0;
  for (int value = first; value <= last; value += step) bits |= std::uint64_t{1} << static_cast<unsigned>(value);
  return bits;
}

std::uint64_t cron_list(std::string_view text, const CronField& field) {
  std::uint64_t bits = 0;
  for (const std::string_view item : split_list(text)) bits |= cron_range(item, field);
  if (bits == 0) throw InputError(fmt::format("it names no {}; write * for any", field.noun));
  return bits;
}

// As in Kubernetes' CronJobs: "*/2" restricts the days, and "1-31" does too.
bool is_restricted(std::string_view list) {
  const auto is_any = [](std::string_view item) {
    return item == "*" || item == "?" || item == "*/1" || item == "?/1";
  };
  return std::ranges::none_of(split_list(list), is_any);
}

}  // namespace

Cron Cron::parse(std::string_view text) {
  std::string plain(trim(text));
  for (char& c : plain) c = c == '\t' ? ' ' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  for (const auto& [shorthand, meaning] : cron_shorthands) {
    if (plain == shorthand) plain = meaning;
  }
  if (plain.find("tz=") != std::string::npos) throw InputError("give the time zone in timeZone, not in the schedule");
  const std::vector<std::string_view> fields = split_list(plain, ' ');
  if (fields.size() != 5)
    throw InputError(R"(expected five fields (minute, hour, day, month, weekday), such as "0 9 * * mon-fri")");

  const std::uint64_t weekdays = cron_list(fields[4], {"weekday", 0, 7, "sunmontuewedthufrisat", 6});
  const Cron cron{.minutes = cron_list(fields[0], {"minute", 0, 59}),
                  .hours = cron_list(fields[1], {"hour", 0, 23}),
                  .days = cron_list(fields[2], {"day", 1, 31}),
                  .months = cron_list(fields[3], {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"}),
                  // Sunday is 7 too.
                  .weekdays = (weekdays | weekdays >> 7U) & 0x7fU,
                  .either_day = is_restricted(fields[2]) && is_restricted(fields[4])};
  if (!cron.next_after(Time{})) throw InputError("it never fires; check its day and month");
  return cron;
}

}  // namespace nodetide
