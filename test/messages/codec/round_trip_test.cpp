#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "messages/codec/document.hpp"
#include "messages/protocol/events.hpp"
#include "test/messages/codec/arbitrary.hpp"

namespace nodetide {
namespace {

using Style = recording::Encoder::Style;

// Writes the value as the wire and recordings do, with the lines that it refers to, and reads it back.
template <class T>
T through_lines(const T& value, Style style) {
  recording::Encoder encoder;
  encoder.line("Value", style, [&] { encoder.put(value); });
  recording::JsonParser parser;
  recording::Decoder decoder;
  T copy{};
  const auto take = [&](std::string_view kind, const recording::JsonValue& json) {
    if (decoder.take_definition(kind, json)) return;
    if (style == Style::Checkpoint) decoder.begin_checkpoint();
    decoder.get(json, copy);
  };
  for (const std::string_view line : split_list(encoder.lines, '\n'))
    parser.parse(line).each(recording::JsonValue::Kind::Object, take);
  return copy;
}

template <class T>
void assert_round_trip(const T& value) {
  const std::string text = to_versioned_json(value, 1);
  RC_LOG() << text;
  RC_ASSERT(from_versioned_json<T>(text, 1) == value);
  for (const Style style : {Style::Plain, Style::Whole, Style::Checkpoint, Style::Alone})
    RC_ASSERT(through_lines(value, style) == value);
}

// Checks each alternative on its own, so that none is left to chance.
template <class... Alternatives, class Wrap>
void check_each_kind(const std::variant<Alternatives...>& /*kinds*/, const Wrap& wrap) {
  const auto check = [&]<class Kind>() {
    const bool holds = rc::check(std::string(recording::kind_of<Kind>()), [&] {
      std::variant<Kind> one;
      arbitrary::fill(one);
      assert_round_trip(wrap(std::get<0>(one)));
    });
    EXPECT_TRUE(holds) << recording::kind_of<Kind>();
  };
  (check.template operator()<Alternatives>(), ...);
}

TEST(Codec, EveryEventReadsBack) {
  check_each_kind(Event{}, [](const Event& event) { return event; });
}

TEST(Codec, EveryObjectReadsBack) {
  check_each_kind(Object{}, [](const Object& object) { return Event{Observed{.object = object}}; });
}

TEST(Codec, EveryCommandReadsBack) {
  check_each_kind(Action{}, [](const Action& action) {
    auto command = arbitrary::make<Command>();
    command.action = action;
    return command;
  });
}

TEST(Codec, AnyBytesAndAnyTimeSurviveInLines) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const Event notice = Notice{.text = bytes};
    RC_ASSERT(through_lines(notice, Style::Plain) == notice);
    const Event heartbeat = Heartbeat{Time(Duration(arbitrary::word()))};
    RC_ASSERT(through_lines(heartbeat, Style::Plain) == heartbeat);
  }));
}

TEST(Codec, TimesPastTheLastDateThatIsParsedSurviveInLines) {
  for (int year = 2155; year <= 2175; ++year) {
    const Event heartbeat = Heartbeat{Time(std::chrono::sys_days{std::chrono::year{year} / 1 / 1}) + 1ns};
    EXPECT_TRUE(through_lines(heartbeat, Style::Plain) == heartbeat) << year;
  }
}

NODETIDE_STORED_ENUM(Shade, (Pale, "Light"), (Deep, "Dark"));

struct Swatch {
  Shade shade = Shade::Pale;
  Digest mix;
  std::string caption;
  NODETIDE_STORED_RECORD(Swatch, "Sample", (shade, "tone"), (mix, "recipe"), (caption, "label"));
};

TEST(Codec, UsesStoredNamesAndNotThoseOfCpp) {
  const std::variant<Swatch> swatch = Swatch{Shade::Deep, Digest(17)};
  // Earlier releases need every field of a document, and its digests as numbers.
  const std::string text = R"({"data":{"Sample":{"tone":"Dark","recipe":17,"label":""}},"version":1})";
  EXPECT_EQ(to_versioned_json(swatch, 1), text);
  EXPECT_TRUE(from_versioned_json<std::variant<Swatch>>(text, 1) == swatch);
  EXPECT_EQ(recording::Encoder::text_of(swatch, Style::Alone),
            R"({"Sample":{"tone":"Dark","recipe":"0000000000000011"}})");
}

TEST(Document, ReplacesBytesThatAreNotText) {
  const std::string text = to_versioned_json(Swatch{.caption = "a\xff"}, 1);
  EXPECT_EQ(from_versioned_json<Swatch>(text, 1).caption, "a\xef\xbf\xbd");
}

TEST(Document, SkipsNewFieldsAndDefaultsMissingOnes) {
  const auto event = from_versioned_json<Event>(R"({"version":1,"data":{"Gone":{"source":"Nodes","new":[1]}}})", 2);
  EXPECT_TRUE(event == Event{Gone{.source = Source::Nodes}});
}

TEST(Document, NeverGivesAClaimANullSpec) {
  const auto object = from_versioned_json<Object>(R"({"version":1,"data":{"DeviceClaim":{"spec":null}}})", 1);
  EXPECT_TRUE(static_cast<bool>(std::get<Shared<DeviceClaim>>(object)->spec));
}

TEST(Document, RefusesWhatItCannotRead) {
  const std::vector<std::string> texts{"",
                                       "[]",
                                       R"({"version":1})",
                                       R"({"data":{"Gone":{}}})",
                                       R"({"version":2,"data":{"Gone":{}}})",
                                       R"({"version":1,"data":{"Exploded":{}}})",
                                       R"({"version":1,"data":{"SourceChanged":{"state":"Asleep"}}})",
                                       R"({"version":1,"data":{"Heartbeat":{"sent":"noon"}}})",
                                       R"({"version":1,"data":{"Leading":{"epoch":1.5}}})",
                                       std::string(100'000, '[') + std::string(100'000, ']')};
  for (const std::string& text : texts) {
    EXPECT_THROW(from_versioned_json<Event>(text, 1), InputError) << text.substr(0, 60);
  }
}

}  // namespace
}  // namespace nodetide
