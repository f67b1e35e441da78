#include "bus/local/event_mirror.hpp"

#include <gtest/gtest.h>

namespace nodetide {
namespace {

TEST(EventMirror, GivesTheLatestOfEachAndShowsThatAStaleSourceWasListed) {
  const auto node = [](const std::string& name, const std::string& uid) -> Event {
    return Observed{Source::Nodes, {"", name}, share(Node{.name = NodeName(name), .uid = Uid(uid)})};
  };
  const Event live = SourceChanged{Source::Nodes, SourceState::Live};
  const Event stale = SourceChanged{Source::Nodes, SourceState::Stale, "the watch broke"};
  EventMirror mirror;
  for (const Event& event :
       std::vector<Event>{Leading{Epoch(1)}, node("c", "1"), node("b", "1"), node("a", "1"), live, node("c", "2"),
                          Gone{Source::Nodes, {"", "b"}}, Notice{}, stale, Leading{Epoch(2)}})
    mirror.take(event);
  EXPECT_TRUE((mirror.events() == std::vector<Event>{node("a", "1"), node("c", "2"), live, stale, Leading{Epoch(2)}}));
}

}  // namespace
}  // namespace nodetide
