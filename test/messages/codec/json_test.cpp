#include "messages/codec/json.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "messages/protocol/events.hpp"
#include "test/messages/codec/arbitrary.hpp"

namespace nodetide {
namespace {

template <class T>
void assert_round_trip(const T& value) {
  const std::string text = to_versioned_json(value, 1);
  RC_LOG() << text;
  RC_ASSERT(from_versioned_json<T>(text, 1) == value);
}

// Checks each alternative on its own, so that none is left to chance.
template <class... Alternatives, class Wrap>
void check_each_kind(const std::variant<Alternatives...>& /*kinds*/, const Wrap& wrap) {
  const auto check = [&]<class Kind>() {
    const bool holds = rc::check(std::string(detail::alternative_name<Kind>()), [&] {
      std::variant<Kind> one;
      arbitrary::fill(one);
      assert_round_trip(wrap(std::get<0>(one)));
    });
    EXPECT_TRUE(holds) << detail::alternative_name<Kind>();
  };
  (check.template operator()<Alternatives>(), ...);
}

TEST(Json, EveryEventReadsBack) {
  check_each_kind(Event{}, [](const Event& event) { return event; });
}

TEST(Json, EveryObjectReadsBack) {
  check_each_kind(Object{}, [](const Object& object) { return Event{Observed{.object = object}}; });
}

TEST(Json, EveryCommandReadsBack) {
  check_each_kind(Action{}, [](const Action& action) {
    auto command = arbitrary::make<Command>();
    command.action = action;
    return command;
  });
}

TEST(Json, HasAStableForm) {
  const Event gone = Gone{Source::Pods, {"default", "web"}};
  EXPECT_EQ(to_versioned_json(gone, 1),
            R"({"data":{"Gone":{"name":{"name":"web","space":"default"},"source":"Pods"}},"version":1})");
}

TEST(Json, SkipsNewFieldsAndDefaultsMissingOnes) {
  const auto event = from_versioned_json<Event>(R"({"version":1,"data":{"Gone":{"source":"Nodes","new":[1]}}})", 2);
  EXPECT_TRUE(event == Event{Gone{.source = Source::Nodes}});
}

TEST(Json, RefusesWhatItCannotRead) {
  const std::vector<std::string> texts{"",
                                       "[]",
                                       R"({"version":2,"data":{"Gone":{}}})",
                                       R"({"version":1,"data":{"Exploded":{}}})",
                                       R"({"version":1,"data":{"Gone":{"source":"Moons"}}})",
                                       R"({"version":1,"data":{"Heartbeat":{"sent":"noon"}}})",
                                       R"({"version":1,"data":{"Leading":{"epoch":1.5}}})",
                                       std::string(100'000, '[') + std::string(100'000, ']')};
  for (const std::string& text : texts) {
    EXPECT_THROW(from_versioned_json<Event>(text, 1), InputError) << text.substr(0, 60);
  }
}

}  // namespace
}  // namespace nodetide
