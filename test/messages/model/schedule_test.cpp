#include "messages/model/schedule.hpp"

#include <gmock/gmock.h>

#include "messages/model/text.hpp"

namespace nodetide {
namespace {

// "01-31T09:00" in 2030, whose first day is a Tuesday.
Time in_2030(const std::string& text) { return parse_time("2030-" + text + ":00Z").value_or(Time{}); }

std::string day_and_minute(std::optional<Time> time) { return time ? format_time(*time).substr(5, 11) : "none"; }

TEST(Cron, FiresAsACronJobWould) {
  for (const auto& [text, firings] : std::vector<std::pair<std::string, std::string>>{
           {"* * * * *", "01-01T00:01 01-01T00:02 01-01T00:03"},
           {"*/25 * * * *", "01-01T00:25 01-01T00:50 01-01T01:00"},
           {"50/5 1,3 * * ?", "01-01T01:50 01-01T01:55 01-01T03:50"},
           {"0 8-17/6 * * *", "01-01T08:00 01-01T14:00 01-02T08:00"},
           {"0 */24 * * *", "01-02T00:00 01-03T00:00 01-04T00:00"},
           {" 0\t9  * * THU-Fri ", "01-03T09:00 01-04T09:00 01-10T09:00"},
           {"0 0 * * sat-sun", "01-05T00:00 01-06T00:00 01-12T00:00"},
           {"0 0 * * 7", "01-06T00:00 01-13T00:00 01-20T00:00"},
           {"0 0 * * mon/2", "01-02T00:00 01-04T00:00 01-07T00:00"},
           {"0 0 31 feb-may,dec *", "03-31T00:00 05-31T00:00 12-31T00:00"},
           // A day and a weekday are alternatives, unless one of them is a plain star.
           {"0 0 5 * fri", "01-04T00:00 01-05T00:00 01-11T00:00"},
           {"0 0 */9 * fri", "01-04T00:00 01-10T00:00 01-11T00:00"},
           {"0 0 */1 * fri", "01-04T00:00 01-11T00:00 01-18T00:00"},
           {"0 0 5 * *,fri", "01-05T00:00 02-05T00:00 03-05T00:00"},
           {"@hourly", "01-01T01:00 01-01T02:00 01-01T03:00"},
           {"@daily", "01-02T00:00 01-03T00:00 01-04T00:00"},
           {"@weekly", "01-06T00:00 01-13T00:00 01-20T00:00"},
           {"@monthly", "02-01T00:00 03-01T00:00 04-01T00:00"}}) {
    const Cron cron = Cron::parse(text);
    std::vector<std::string> found;
    for (std::optional<Time> time = in_2030("01-01T00:00"); time && found.size() < 3;) {
      time = cron.next_after(*time);
      found.push_back(day_and_minute(time));
    }
    EXPECT_EQ(join(found, " "), firings) << text;
  }
  EXPECT_EQ(Cron::parse("@midnight"), Cron::parse("@daily"));
  EXPECT_EQ(Cron::parse("@yearly"), Cron::parse("0 0 1 jan *"));
  EXPECT_EQ(Cron::parse("@annually"), Cron::parse("@yearly"));
  EXPECT_EQ(Cron::parse("0 0 29 2 *").next_after(in_2030("01-01T00:00")), parse_time("2032-02-29T00:00:00Z"));
}

TEST(Cron, AFaultSaysWhatToWrite) {
  for (const auto& [text, fault] : std::vector<std::pair<std::string, std::string>>{
           {"", "expected five fields"},
           {"0 0 9 * * *", "expected five fields"},
           {"@every 1h", "expected five fields"},
           {"CRON_TZ=Asia/Tokyo 0 9 * * *", "give the time zone in timeZone"},
           {"60 * * * *", "'60' is no minute; write 0 to 59"},
           {"0 24 * * *", "'24' is no hour"},
           {"0 0 0 * *", "'0' is no day"},
           {"0 0 * mon *", "'mon' is no month"},
           {"0 0 * * monday", "'monday' is no weekday"},
           {"0 0 , * mon", "it names no day"},
           {"*/0 * * * *", "'0' is no step"},
           {"1-2-3 * * * *", "'2-3' is no minute"},
           {"0 22-6 * * *", "runs backwards; write it as two ranges"},
           {"0 0 30 2 *", "it never fires"}}) {
    EXPECT_THAT([bad = text] { Cron::parse(bad); }, testing::ThrowsMessage<InputError>(testing::HasSubstr(fault)))
        << text;
  }
}

TEST(Schedule, WindowsFollowTheLocalClock) {
  const std::vector<ZoneOffset> berlin{{Time{}, 1h}, {in_2030("03-31T01:00"), 2h}, {in_2030("10-27T01:00"), 1h}};
  struct Row {
    const char* cron;
    Duration length;
    // These three are in UTC.
    const char* now;
    const char* open_until;
    const char* next_opening;
  };
  for (const Row& row : std::vector<Row>{{"0 9 * * *", 8h, "01-10T07:59", "none", "01-10T08:00"},
                                         {"0 9 * * *", 8h, "01-10T08:00", "01-10T16:00", "01-11T08:00"},
                                         {"0 9 * * *", 8h, "01-10T16:00", "none", "01-11T08:00"},
                                         {"0 0 * * sat", 48h, "01-06T22:59", "01-06T23:00", "01-11T23:00"},
                                         {"0 9 * * *", 8h, "03-30T12:00", "03-30T16:00", "03-31T07:00"},
                                         {"0 9 * * *", 8h, "10-26T12:00", "10-26T15:00", "10-27T08:00"},
                                         // A length is time that passes, whatever the clocks do.
                                         {"0 22 * * *", 8h, "03-31T04:30", "03-31T05:00", "03-31T20:00"},
                                         // The clocks skip 02:30, and later repeat it.
                                         {"30 2 * * *", 1h, "03-31T01:10", "none", "03-31T01:30"},
                                         {"30 2 * * *", 1h, "10-27T00:40", "10-27T01:30", "10-28T01:30"},
                                         {"30 2 * * *", 1h, "10-27T01:40", "none", "10-28T01:30"},
                                         {"@hourly", 1h, "10-27T00:30", "10-27T01:00", "10-27T01:00"},
                                         {"@hourly", 1h, "10-27T01:30", "10-27T02:00", "10-27T02:00"}}) {
    SCOPED_TRACE(std::string(row.cron) + " at " + row.now);
    const Schedule schedule{Cron::parse(row.cron), row.length, berlin};
    EXPECT_EQ(day_and_minute(schedule.open_until(in_2030(row.now))), row.open_until);
    EXPECT_EQ(day_and_minute(schedule.next_opening(in_2030(row.now))), row.next_opening);
  }
}

}  // namespace
}  // namespace nodetide
