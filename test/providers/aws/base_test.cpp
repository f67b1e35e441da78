// The parts of providers/cloud that need no cloud.

#include <gtest/gtest.h>

#include "providers/aws/wire.hpp"
#include "providers/cloud/tracker.hpp"

namespace nodetide::cloud {
namespace {

constexpr Time start{1'893'456'000s};

Description reading_of(int target, const std::string& machines) {
  Description reading{.group = {.target = target}};
  for (const char name : machines) reading.group.machines.push_back({.id = MachineId(std::string(1, name))});
  return reading;
}

Group take_at(Tracker& tracker, Duration when, Description reading, Duration skew = {}) {
  return tracker.take(std::move(reading), start + when, start + when + 1ms, skew).group;
}

int known_target(const Tracker& tracker) { return tracker.known().value_or(Description{}).group.target; }

TEST(Tracker, AReadingThatBeganBeforeAWriteOrANewerReadingIsNeverPublished) {
  Tracker tracker;
  const std::int64_t first = take_at(tracker, 0s, reading_of(1, "a")).generation;
  tracker.begin_write();
  take_at(tracker, 1s, reading_of(7, "a"));
  tracker.end_write(Tracker::Write{.from = 1}, start + 2s);
  take_at(tracker, 1500ms, reading_of(8, "a"));
  EXPECT_EQ(known_target(tracker), 1);
  EXPECT_EQ(take_at(tracker, 4s, reading_of(2, "a")).generation, first + 1);
  EXPECT_EQ(take_at(tracker, 3s, reading_of(1, "a")).generation, first + 1);
  EXPECT_EQ(known_target(tracker), 2);
  EXPECT_TRUE(tracker.is_behind(reading_of(1, "a").group, start + 5s));
  EXPECT_FALSE(tracker.is_behind(reading_of(1, "a").group, start + 2s + read_lag));
}

TEST(Tracker, MachinesThatVanishAreKeptUntilThereIsASignThatTheyWent) {
  Description failing = reading_of(2, "a");
  failing.shortage = {"no stock", start + 2s};
  const std::vector<std::pair<Duration, Description>> signs{
      {5s, reading_of(1, "a")}, {5s, reading_of(2, "ac")}, {2h, reading_of(2, "a")}};
  for (const auto& [when, sign] : signs) {
    Tracker tracker;
    take_at(tracker, 0s, reading_of(2, "ba"));
    // A failure to make a machine says nothing about those that are there.
    for (const Duration blank : {1s, 2s}) {
      const Group doubted = take_at(tracker, blank, blank == 1s ? reading_of(2, "a") : failing);
      EXPECT_EQ(doubted.alive(), 2);
      EXPECT_NE(doubted.cannot_shrink.why(), "");
    }
    const Group believed = take_at(tracker, when, sign);
    EXPECT_EQ(believed.find(MachineId("b")), nullptr);
    EXPECT_EQ(believed.cannot_shrink.why(), "");
  }
}

TEST(Tracker, AGroupIsGoneOnlyOnceTheCloudKeepsSayingSo) {
  Tracker tracker;
  take_at(tracker, 0s, reading_of(1, "a"));
  const auto gone_at = [&](Duration when) { return tracker.take_absence(start + when, start + when + 1ms, 30s); };
  EXPECT_FALSE(gone_at(1s) || gone_at(20s));
  take_at(tracker, 25s, reading_of(1, "a"));
  EXPECT_FALSE(gone_at(40s) || gone_at(60s));
  EXPECT_TRUE(gone_at(71s));
}

TEST(Tracker, AFailureCountsAgainstOneAttemptOnTheCloudsClock) {
  Tracker tracker;
  const auto shortage_at = [&](Duration when, Duration failed) {
    Description reading = reading_of(2, "");
    reading.shortage = {"no stock", start + failed - 1h};
    return take_at(tracker, when, reading, -1h).shortage.why();
  };
  EXPECT_EQ(shortage_at(10s, 5s), "");
  EXPECT_EQ(shortage_at(20200ms, 20100ms), "no stock");
  tracker.begin_attempt(start + 20300ms);
  EXPECT_EQ(shortage_at(21s, 20100ms), "");
  EXPECT_EQ(shortage_at(23s, 22s), "no stock");
}

TEST(Documents, RefuseWhatIsCutShortOrTooDeep) {
  std::string deep_xml;
  for (int level = 0; level < 100'000; ++level) deep_xml.insert(deep_xml.size(), "<a>");
  for (int level = 0; level < 100'000; ++level) deep_xml.insert(deep_xml.size(), "</a>");
  for (const std::string& text : {deep_xml, std::string("<a><b>1</b>"), std::string()})
    EXPECT_FALSE(aws::parse_xml_document(text));
  for (const std::string& text :
       {std::string(100, '[') + std::string(100, ']'), std::string("{\"a\":1"), std::string("7")}) {
    EXPECT_FALSE(parse_json_document(text));
  }
  const Document document = json_reply(R"({"a":"7","b":7,"c":null,"d":-1})", "a test");
  EXPECT_EQ(document.need_count("a"), document.need_count("b"));
  EXPECT_FALSE(document["c"].present());
  EXPECT_THROW(static_cast<void>(document.need_count("d")), CallError);
}

}  // namespace
}  // namespace nodetide::cloud
