#include "providers/overrides/budgets.hpp"

#include <absl/time/time.h>
#include <algorithm>
#include <cctype>
#include "messages/model/text.hpp"

namespace nodetide::overrides {
namespace {

constexpr std::size_t most_budgets = 50;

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

// The first three are Karpenter's, and mean what they do there.
std::vector<Cause> causes_named(const Field& reason) {
  const std::vector<std::vector<Cause>> meanings{{Cause::Empty},
                                                 {Cause::Underused, Cause::Consolidated},
                                                 {Cause::Expired, Cause::Retired},
                                                 {Cause::Unready},
                                                 {Cause::Consolidated},
                                                 {Cause::Expired},
                                                 {Cause::Retired}};
  return meanings.at(
      reason.choice({"Empty", "Underutilized", "Drifted", "Unready", "Consolidated", "Expired", "Retired"}));
}

NodeBudget read_budget(const Field& field) {
  field.allow_keys({"nodes", "reasons", "schedule", "duration", "timeZone"});
  for (const std::string& key : field.keys()) {
    if (!field[key].present()) field[key].refuse("this is blank; fill it in or remove it");
  }
  std::string amount = field["nodes"].text_or("");
  const bool percent = amount.ends_with('%');
  if (percent) amount.pop_back();
  const std::int64_t nodes = parse_integer(trim(amount)).value_or(-1);
  if (nodes < 0 || nodes > (percent ? 100 : 1'000'000))
    field["nodes"].refuse("expected a number of nodes, or a percentage from 0% to 100%");

  NodeBudget budget{.nodes = static_cast<int>(nodes), .percent = percent, .schedule = read_schedule(field)};
  for (const Field& reason : field["reasons"].items(most_budgets)) {
    for (const Cause cause : causes_named(reason)) budget.reasons.push_back(cause);
  }
  return budget;
}

}  // namespace

std::vector<NodeBudget> read_budgets(const Field& list) {
  if (!list.present()) list.refuse("this is blank; list the budgets, or write [] for none");
  std::vector<NodeBudget> budgets;
  for (const Field& item : list.items(most_budgets)) budgets.push_back(read_budget(item));
  return budgets;
}

}  // namespace nodetide::overrides
