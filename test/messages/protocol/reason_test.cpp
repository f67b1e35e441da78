#include "messages/protocol/reason.hpp"

#include <gmock/gmock.h>

#include "messages/codec/digest.hpp"
#include "messages/protocol/decision.hpp"

namespace nodetide {
namespace {

template <class Open>
Open open_value_named(std::string_view name) {
  Open value;
  EXPECT_TRUE(value.read_name(name)) << name;
  return value;
}

TEST(Cause, AKnownNameGivesItsRow) {
  EXPECT_EQ(open_value_named<Cause>("Underused"), Cause::Underused);
  EXPECT_EQ(removal_label(Cause::Underused), "underutilized");
  EXPECT_EQ(failure_label(Cause::NeverJoined), "timeout");
  EXPECT_EQ(unremovable_label(Cause::NotInGroup), "3");
}

TEST(Cause, AnUnknownNameIsKept) {
  const auto later = open_value_named<Cause>("TooShiny");
  const auto other = open_value_named<Cause>("TooDull");
  EXPECT_EQ(name_of(later), "TooShiny");
  EXPECT_EQ(later, open_value_named<Cause>("TooShiny"));
  EXPECT_NE(later, other);
  EXPECT_LT(other, later);
  EXPECT_NE(digest_of(later), digest_of(other));
  EXPECT_THAT((std::vector{removal_label(later), failure_label(later), unremovable_label(later)}),
              testing::Each("TooShiny"));
  EXPECT_THAT(std::string(remedy(later)), testing::HasSubstr("Upgrade"));
  EXPECT_EQ(describe({.act = open_value_named<Act>("Polish"), .node = NodeName("n1"), .reason = {later, "it shines"}}),
            "Polish for node n1: it shines");
}

TEST(Cause, OnlyAShortWordIsAName) {
  EXPECT_EQ(name_of(open_value_named<Cause>(std::string(longest_open_name, 'a'))).size(), longest_open_name);
  for (const std::string& text : std::vector<std::string>{"", "<b>", "a b", std::string(longest_open_name + 1, 'a')})
    EXPECT_FALSE(Cause().read_name(text)) << text;
}

}  // namespace
}  // namespace nodetide
