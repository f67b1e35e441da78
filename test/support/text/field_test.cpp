#include "support/text/field.hpp"

#include <gtest/gtest.h>

namespace nodetide {
namespace {

TEST(Field, TextIsReadAsItIsWrittenEvenThroughAnAnchor) {
  const Field root = Field::parse("base: &base {version: 1.30, zone: 010}\nlabels: {<<: *base, spot: no}", "f").at(0);
  EXPECT_EQ(root["labels"].labels(), (Labels{{"version", "1.30"}, {"zone", "010"}, {"spot", "no"}}));
  EXPECT_FALSE(root["labels"]["spot"].boolean());
}

TEST(Field, WhatIsMissingHasItsParentsLineAndWhatIsAliasedHasTheAliases) {
  const Field root = Field::parse("a: &a\n  b:\n    c: 1\nd: *a\n", "f").at(0);
  EXPECT_EQ(root["a"]["b"]["missing"]["too"].line(), 2);
  EXPECT_EQ(root["d"]["b"]["c"].line(), 4);
}

TEST(Field, NumbersAndBooleansMayBeQuoted) {
  const Field root = Field::parse(R"({count: "3", share: '0.25', on: "true"})", "f").at(0);
  EXPECT_EQ(root["count"].integer(0, 9), 3);
  EXPECT_EQ(root["share"].fraction(), 0.25);
  EXPECT_TRUE(root["on"].boolean());
}

TEST(Field, ALoneCarriageReturnEndsAComment) {
  const Field root = Field::parse("a: 1\r\n# note\rb: 2\r", "f").at(0);
  EXPECT_EQ(root["b"].integer(0, 9), 2);
  EXPECT_EQ(root["b"].line(), 3);
}

TEST(Field, ASyntaxErrorNamesItsHiddenCause) {
  for (const auto& [text, cause] : {std::pair{"a:\n\tb: 1\n\tc: 2\n", "indented with a tab"},
                                    {"a:\u00A0x\nb: 2\n", "line 1 has a no-break space"},
                                    {"```yaml\na: 1\n```\n", "Markdown fence"}}) {
    try {
      Field::parse(text, "f");
      ADD_FAILURE() << "accepted: " << text;
    } catch (const InputError& error) {
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
    }
  }
}

}  // namespace
}  // namespace nodetide
