#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <array>
#include <ctime>

#include "messages/model/quantity.hpp"
#include "messages/model/resources.hpp"
#include "messages/model/selector.hpp"
#include "messages/model/text.hpp"
#include "test/messages/codec/arbitrary.hpp"

namespace nodetide {
namespace {

using arbitrary::between;
constexpr std::int64_t most_units = std::numeric_limits<std::int64_t>::max();

Quantity quantity_of(const std::string& text) {
  const std::optional<Quantity> quantity = Quantity::parse(text);
  if (!quantity) throw InputError("not a quantity: " + text);
  return *quantity;
}

TEST(Quantity, ReadsEveryNotationAndRoundsUp) {
  const std::vector<std::tuple<std::string, std::int64_t, std::int64_t>> wholes_and_millis{
      {"0", 0, 0},
      {"100m", 1, 100},
      {" +2\r\n", 2, 2000},
      {"1.", 1, 1000},
      {".5", 1, 500},
      {"1n", 1, 1},
      {"1500u", 1, 2},
      {"1k", 1000, 1'000'000},
      {"1.5Ki", 1536, 1'536'000},
      {"0.1Gi", 107'374'183, 107'374'182'400},
      {"12e6", 12'000'000, 12'000'000'000},
      {"1E-3", 1, 1},
      {"1E", 1'000'000'000'000'000'000, most_units},
      {"7Ei", std::int64_t{7} << 60, most_units},
      {"8Ei", most_units, most_units},
      {"-1500m", -2, -1500},
      {"1e2147483647", most_units, most_units},
      {"0e2147483647", 0, 0},
      {"1e-2147483648", 1, 1},
      {"1." + std::string(200, '0') + "1", 2, 1001},
      {std::string(200, '9') + "Ei", most_units, most_units},
  };
  for (const auto& [text, whole, milli] : wholes_and_millis) {
    EXPECT_EQ(quantity_of(text).whole(), whole) << text;
    EXPECT_EQ(quantity_of(text).milli(), milli) << text;
  }
}

TEST(Quantity, RefusesWhatKubernetesRefuses) {
  for (const char* text : {"", " ", "Gi", "1 Gi", "1K", "1ki", "1GB", "1Mii", "1.2.3", "--1", "1e", "1e1.5", "0x10"}) {
    EXPECT_FALSE(Quantity::parse(text).has_value()) << text;
  }
}

TEST(Quantity, SumsSaturate) {
  Quantity sum = quantity_of("1e99");
  for (int round = 0; round < 200; ++round) sum += sum;
  EXPECT_EQ(sum, quantity_of("1e99"));
}

RC_GTEST_PROP(Quantity, NotationsAgree, ()) {
  const std::int64_t count = between(-1'000'000'000, 1'000'000'000);
  const std::string digits = std::to_string(count);
  RC_ASSERT(quantity_of(digits + "m").milli() == count);
  RC_ASSERT(quantity_of(digits + "Gi").whole() == count * 1024 * 1024 * 1024);
  RC_ASSERT(quantity_of(digits + "M") == quantity_of(digits + "e6"));
  RC_ASSERT(quantity_of(digits + ".25Mi") ==
            quantity_of(std::to_string((count * 1024) + (count < 0 ? -256 : 256)) + "Ki"));
}

RC_GTEST_PROP(Quantity, SumsAndComparesExactly, ()) {
  const std::int64_t first = arbitrary::word() / 2;
  const std::int64_t second = arbitrary::word() / 2;
  const auto nanos = [](std::int64_t count) { return quantity_of(std::to_string(count) + "n"); };
  RC_ASSERT((nanos(first) += nanos(second)) == nanos(first + second));
  RC_ASSERT((nanos(first) < nanos(second)) == (first < second));
}

RC_GTEST_PROP(Quantity, ReadsTheAmountsThatWeShow, ()) {
  const std::int64_t amount = between(0, 4096) << between(0, 40);
  RC_ASSERT(quantity_of(format_amount("cpu", amount)).milli() == amount);
  RC_ASSERT(quantity_of(format_amount("example.com/gpu", amount)).whole() == amount);
}

TEST(Duration, ReadsGosSyntax) {
  const std::vector<std::pair<std::string, Duration>> cases{{"0", 0s},
                                                            {"-0", 0s},
                                                            {"+90s", 90s},
                                                            {"1h30m", 90min},
                                                            {"1.5h", 90min},
                                                            {".5s", 500ms},
                                                            {"1.s", 1s},
                                                            {"-1m1s", -61s},
                                                            {"1s1h", 3601s},
                                                            {"3us", 3us},
                                                            {"3\u00b5s", 3us},
                                                            {"3\u03bcs", 3us},
                                                            {"1.9ns", 1ns},
                                                            {"0.25m500ms", 15500ms},
                                                            {"9223372036854775807ns", Duration::max()},
                                                            {"-9223372036854775808ns", Duration::min()}};
  for (const auto& [text, duration] : cases) EXPECT_EQ(parse_duration(text), duration) << text;
  for (const char* text : {"", "-", "1", "00", "s", ".s", "1d", "1 s", " 1s", "1S", "1h-1m", "1.2.3s", "2562048h",
                           "9223372036854775808ns", "2562047h48m", "999999999999999999999999999999999999999999h"}) {
    EXPECT_FALSE(parse_duration(text).has_value()) << text;
  }
}

TEST(Duration, IsShownWithoutEmptyParts) {
  for (const char* text : {"0s", "7ns", "1.5us", "250ms", "1.5s", "10m", "1h30m", "1h5s", "-2m0.001s", "87600h"}) {
    EXPECT_EQ(format_duration(parse_duration(text).value_or(1ns)), text);
  }
}

RC_GTEST_PROP(Duration, ReadsBackExactly, ()) {
  const Duration duration{arbitrary::word()};
  RC_ASSERT(parse_duration(format_duration(duration)) == duration);
}

RC_GTEST_PROP(Duration, PiecesAddUp, ()) {
  const std::string first = arbitrary::text_of("0159.") + "m";
  const std::string second = arbitrary::text_of("0159.") + "ms";
  const std::optional<Duration> minutes = parse_duration(first);
  const std::optional<Duration> millis = parse_duration(second);
  RC_ASSERT(parse_duration(first + second) == (minutes && millis ? std::optional(*minutes + *millis) : std::nullopt));
}

TEST(Time, ReadsRfc3339) {
  const Time leap_day{1'709'251'199s};
  EXPECT_EQ(parse_time("2024-02-29T23:59:59Z"), leap_day);
  EXPECT_EQ(parse_time("2024-03-01t05:29:59.25+05:30"), leap_day + 250ms);
  EXPECT_EQ(parse_time("2024-02-29T15:59:59.1234567899-08:00"), leap_day + 123'456'789ns);
  EXPECT_EQ(format_time(leap_day + 999'999'999ns, 6), "2024-02-29T23:59:59.999999Z");
  EXPECT_EQ(format_time(Time{-1ms}, 3), "1969-12-31T23:59:59.999Z");
  EXPECT_EQ(format_time(Time::min(), 9), "1677-09-21T00:12:43.145224192Z");
  for (const char* text :
       {"", "2024-02-29", "2024-02-29T23:59:59", "2023-02-29T00:00:00Z", "2024-00-01T00:00:00Z", "2024-01-01T24:00:00Z",
        "2024-01-01 00:00:00Z", "2024-01-01T00:00:00.Z", "2024-01-01T00:00:00+0100", "2024-01-01T00:00:00Zx",
        "20x4-01-01T00:00:00Z", "2024-01-01T00:00:00+24:00", "2024-01-01T00:00:60Z", "2024-1-01T00:00:00Z",
        " 2024-01-01T00:00:00Z", "2024-01-01T00:00:00+01", "2024-01-01T00:00:00+0100:00", "infinite-future"}) {
    EXPECT_FALSE(parse_time(text).has_value()) << text;
  }
}

TEST(Time, FarTimesKeepTheirOrderAndLeaveRoomForArithmetic) {
  const Time first = parse_time("0001-01-01T00:00:00Z").value_or(Time{});
  const Time last = parse_time("9999-12-31T23:59:59.9-23:59").value_or(Time{});
  EXPECT_EQ(format_time(first - 876'000h), "1800-01-25T00:00:00Z");
  EXPECT_EQ(format_time(last + 876'000h), "2259-12-08T00:00:00Z");
  EXPECT_GT(last - first, 876'000h);
}

RC_GTEST_PROP(Time, ReadsBackExactlyAndAgreesWithTheCLibrary, ()) {
  const Time time = arbitrary::time();
  RC_ASSERT(parse_time(format_time(time, 9)) == time);

  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  std::tm civil{};
  std::array<char, 32> text{};
  RC_ASSERT(std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &civil)) > 0U);
  RC_ASSERT(format_time(time) == text.data());
}

Labels few_labels() {
  Labels labels;
  for (std::int64_t left = between(0, 3); left > 0; --left) {
    labels[std::to_string(between(0, 3))] = std::to_string(between(0, 3));
  }
  return labels;
}

Requirement any_requirement() {
  const auto op = arbitrary::make<Operator>();
  Requirement requirement{.key = std::to_string(between(0, 3)), .op = op};
  if (op != Operator::Exists && op != Operator::DoesNotExist) requirement.values = {std::to_string(between(0, 3))};
  return requirement;
}

RC_GTEST_PROP(Selector, OppositeOperatorsSplitAllLabelSets, ()) {
  const Labels labels = few_labels();
  const std::string key = std::to_string(between(0, 3));
  const std::vector<std::string> value{std::to_string(between(0, 3))};
  const auto holds = [&](Operator op, const std::vector<std::string>& values) {
    return Requirement{key, op, values}.matches(labels) ? 1 : 0;
  };
  RC_ASSERT(holds(Operator::In, value) + holds(Operator::NotIn, value) == 1);
  RC_ASSERT(holds(Operator::Exists, {}) + holds(Operator::DoesNotExist, {}) == 1);
  RC_ASSERT(holds(Operator::Lt, value) + holds(Operator::In, value) + holds(Operator::Gt, value) ==
            holds(Operator::Exists, {}));
  RC_ASSERT(holds(Operator::Unknown, value) == 0);
}

RC_GTEST_PROP(Selector, EqualityMatchesExactlyTheSupersets, ()) {
  const Labels wanted = few_labels();
  const Labels labels = few_labels();
  RC_ASSERT(LabelSelector::equal_to(wanted).matches(labels) == std::ranges::includes(labels, wanted));
}

RC_GTEST_PROP(Selector, RequirementsAllHoldButOneTermIsEnough, ()) {
  const Labels labels = few_labels();
  const Requirement first = any_requirement();
  const Requirement second = any_requirement();
  const LabelSelector both{{first, second}};
  const NodeSelector either{{{.labels = {first}}, {}, {.labels = {second}}}};
  RC_ASSERT(both.matches(labels) == (first.matches(labels) && second.matches(labels)));
  RC_ASSERT(either.matches(NodeName("node"), labels) == (first.matches(labels) || second.matches(labels)));
}

TEST(Selector, AnEmptyOneMatchesAllPodsButNoNode) {
  EXPECT_TRUE(LabelSelector{}.matches({{"app", "web"}}));
  EXPECT_FALSE(NodeSelector{}.matches(NodeName("node"), {{"app", "web"}}));
}

TEST(Text, ListsForgiveStraySpacesAndSeparators) {
  EXPECT_EQ(split_list(" a , b c,,\r\n"), (std::vector<std::string_view>{"a", "b c"}));
  EXPECT_EQ(parse_integer("+12"), 12);
  for (const char* text : {"", "+", "+-1", "1 ", "1.0", "9223372036854775808"}) {
    EXPECT_FALSE(parse_integer(text).has_value()) << text;
  }
}

}  // namespace
}  // namespace nodetide
