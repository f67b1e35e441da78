#include "messages/protocol/capabilities.hpp"

#include <gmock/gmock.h>

namespace nodetide {
namespace {

TEST(Capabilities, ThisReleaseKnowsAllThatTheFirstDid) {
  const EdgeCapabilities& first = EdgeCapabilities::of_first_release();
  EXPECT_THAT(unknown_sources(first), testing::IsEmpty());
  for (const auto& [name, fields] : first.commands) {
    const std::vector<std::string>* known = EdgeCapabilities::of_this_release().commands.find(name);
    ASSERT_NE(known, nullptr) << name;
    EXPECT_THAT(*known, testing::IsSupersetOf(fields)) << name;
  }
}

TEST(Capabilities, EveryLaterKindIsOptional) {
  for (const Source source : all_sources) {
    EXPECT_TRUE(watches(EdgeCapabilities::of_first_release(), source) || !traits_of(source).loss_without.empty())
        << name_of(source) << " need a loss_without, or older agents and recordings would never scale down";
  }
}

TEST(Capabilities, ANewFieldMattersOnlyWhileItIsSet) {
  const EdgeCapabilities& first = EdgeCapabilities::of_first_release();
  RemoveMachines removal{.group = GroupId("g"), .departures = {{.machine = MachineId("a")}, {}}, .from = 2};
  EXPECT_EQ(unknown_part(first, removal), "");
  removal.departures.back().lost = true;
  EXPECT_EQ(unknown_part(first, removal), "RemoveMachines.departures.lost");
  EXPECT_EQ(unknown_part(EdgeCapabilities::of_this_release(), removal), "");
  EXPECT_EQ(unknown_part(first, Pulse{.forbidden = true}), "");
  EXPECT_EQ(unknown_part(EdgeCapabilities{}, Resync{}), "Resync");
  EXPECT_EQ(unknown_part(first, BeginRemoval{}), "");
  EXPECT_EQ(unknown_part(first, BeginRemoval{.intent = {.move = MoveIntent{}}}), "BeginRemoval.intent.move");
  EXPECT_EQ(unknown_part(first, SurgePod{}), "SurgePod");
  EXPECT_EQ(unknown_part(first, WriteObjectStatus{}), "WriteObjectStatus");
  EXPECT_EQ(unknown_part(first, CopyPodTemplate{}), "CopyPodTemplate");
}

}  // namespace
}  // namespace nodetide
