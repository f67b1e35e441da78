#include "messages/model/selector.hpp"

#include <gtest/gtest.h>

#include "messages/model/random.hpp"
#include "messages/model/taint.hpp"

namespace nodetide {
namespace {

TEST(Requirement, FollowsKubernetes) {
  using enum Operator;
  const Labels labels{{"tier", "web"}, {"cores", "8"}};
  const std::vector<std::pair<Requirement, bool>> cases{
      {{"tier", In, {"db", "web"}}, true},
      {{"tier", In, {"db"}}, false},
      {{"absent", In, {""}}, false},
      {{"tier", NotIn, {"web"}}, false},
      {{"absent", NotIn, {"web"}}, true},
      {{"tier", NotIn}, false},
      {{"tier", Exists}, true},
      {{"absent", Exists}, false},
      {{"tier", Exists, {"web"}}, false},
      {{"tier", DoesNotExist}, false},
      {{"absent", DoesNotExist}, true},
      {{"tier", Unknown, {"web"}}, false},
      {{"cores", Gt, {"7"}}, true},
      {{"cores", Gt, {"8"}}, false},
      {{"cores", Lt, {"10"}}, true},
      {{"cores", Lt, {"8"}}, false},
      {{"tier", Gt, {"1"}}, false},
      {{"absent", Lt, {"1"}}, false},
      {{"cores", Gt, {"1", "2"}}, false},
      {{"cores", Gt, {"x"}}, false},
      {{"cores", Gt, {"-1"}}, false},
  };
  for (const auto& [requirement, expected] : cases) {
    EXPECT_EQ(requirement.matches(labels), expected)
        << requirement.key << ' ' << name_of(requirement.op) << ' ' << testing::PrintToString(requirement.values);
  }
}

TEST(LabelSelector, ObeysTheLawsOfItsOperators) {
  Random random{1};
  const auto word = [&] { return std::to_string(random.below(4)); };
  for (int round = 0; round < 500; ++round) {
    const Labels labels{{word(), word()}, {word(), word()}};
    const Requirement in{word(), Operator::In, {word(), word()}};
    const Requirement exists{word(), Operator::Exists};
    EXPECT_NE(in.matches(labels), (Requirement{in.key, Operator::NotIn, in.values}.matches(labels)));
    EXPECT_NE(exists.matches(labels), (Requirement{exists.key, Operator::DoesNotExist}.matches(labels)));
    EXPECT_EQ((LabelSelector{{in, exists}}.matches(labels)), in.matches(labels) && exists.matches(labels));
    EXPECT_TRUE(LabelSelector::equal_to(labels).matches(labels));
    EXPECT_FALSE(LabelSelector::equal_to(labels).matches({}));
    EXPECT_TRUE(LabelSelector{}.matches(labels));
  }
}

TEST(NodeSelector, NeedsOneWholeTerm) {
  const Requirement yes{"a", Operator::Exists};
  const Requirement no{"b", Operator::Exists};
  const Requirement named{"metadata.name", Operator::In, {"n"}};
  const auto matches = [](std::vector<NodeSelectorTerm> terms, const char* name = "n") {
    return NodeSelector{std::move(terms)}.matches(NodeName(name), {{"a", ""}});
  };
  EXPECT_FALSE(matches({}));
  EXPECT_FALSE(matches({NodeSelectorTerm{}}));
  EXPECT_FALSE(matches({{.labels = {yes, no}}}));
  EXPECT_TRUE(matches({{.labels = {no}}, {}, {.labels = {yes}}}));
  EXPECT_TRUE(matches({{.labels = {yes}, .fields = {named}}}));
  EXPECT_FALSE(matches({{.labels = {yes}, .fields = {named}}}, "other"));
  EXPECT_TRUE(matches({{.fields = {named}}}, ""));
  EXPECT_FALSE(matches({{.fields = {{"metadata.name", Operator::NotIn, {"n"}}}}}));
  EXPECT_FALSE(matches({{.fields = {{"metadata.name", Operator::In, {"n", "m"}}}}}));
}

TEST(Taint, ReadsWhatPeopleWrite) {
  EXPECT_EQ(Taint::parse(" a/b = c : NoExecute\r\n"), (Taint{"a/b", "c", TaintEffect::NoExecute}));
  for (const char* text : {"a=b:NoSchedule", "a:PreferNoSchedule"}) {
    EXPECT_EQ(Taint::parse(text).value_or(Taint{}).text(), text);
  }
  for (const char* text :
       {"", "a=b", ":NoSchedule", "a:Never", "a=b=c:NoSchedule", "a b:NoSchedule", "a:b:NoSchedule"}) {
    EXPECT_FALSE(Taint::parse(text)) << text;
  }
}

TEST(Toleration, FollowsKubernetes) {
  using enum TolerationOperator;
  const Taint taint{"level", "5", TaintEffect::NoExecute};
  const std::vector<std::pair<Toleration, bool>> cases{
      {{"level", Equal, "5"}, true},
      {{"level", Equal, "6"}, false},
      {{"other", Exists}, false},
      {{"", Exists}, true},
      {{"level", Exists, "", TaintEffect::NoExecute}, true},
      {{"", Exists, "", TaintEffect::NoSchedule}, false},
      {{"level", Gt, "4"}, true},
      {{"level", Gt, "5"}, false},
      {{"level", Lt, "6"}, true},
      {{"level", Unknown, "5"}, false},
  };
  for (const auto& [toleration, expected] : cases) {
    EXPECT_EQ(admits(taint, {toleration}), expected)
        << toleration.key << ' ' << name_of(toleration.op) << ' ' << toleration.value;
  }
  EXPECT_TRUE(admits({"soft", "", TaintEffect::PreferNoSchedule}, {}));
}

}  // namespace
}  // namespace nodetide
