#include "bus/local/local_bus.hpp"

#include <gtest/gtest.h>

#include <future>
#include <semaphore>
#include <thread>

namespace nodetide {
namespace {

// The version travels as the object's uid.
Event seen(const std::string& name, int version = 0, Source source = Source::Pods) {
  return Observed{source, {"", name}, share(SavedState{.uid = Uid(std::to_string(version))})};
}

int version_of(const Observed& observed) { return std::stoi(std::get<Shared<SavedState>>(observed.object)->uid.value); }

// Such as "a1 -b beat": version 1 of a, the end of b, and an event about no object.
std::string drained(LocalBus& bus, std::size_t most = 100) {
  std::string line;
  for (const Event& event : bus.take(most)) {
    line += line.empty() ? "" : " ";
    line += std::visit(Overloaded{[](const Observed& o) { return o.name.name + std::to_string(version_of(o)); },
                                  [](const Gone& gone) { return "-" + gone.name.name; },
                                  [](const auto&) { return std::string("beat"); }},
                       event);
  }
  return line;
}

TEST(LocalBus, ANewerEventReplacesAWaitingOneInItsPlace) {
  LocalBus bus;
  for (const Event& event : {seen("a", 1), seen("b", 1), Event{Heartbeat{}}, Event{Heartbeat{}}, seen("a", 2),
                             Event{Gone{Source::Pods, {"", "b"}}}, seen("a", 9, Source::Nodes)}) {
    bus.publish(event);
  }
  EXPECT_EQ(bus.waiting(), 5U);
  EXPECT_EQ(drained(bus), "a2 -b beat beat a9");
}

TEST(LocalBus, AnEventThatWasTakenIsNotReplaced) {
  LocalBus bus;
  bus.publish(seen("a", 1));
  bus.publish(seen("b", 1));
  EXPECT_EQ(drained(bus, 1), "a1");
  bus.publish(seen("a", 2));
  bus.publish(seen("b", 2));
  EXPECT_EQ(drained(bus), "b2 a2");
}

TEST(LocalBus, SignalsOnceUntilATakeFindsNothing) {
  LocalBus bus;
  int signals = 0;
  bus.publish(seen("early"));
  bus.on_events([&] { ++signals; });
  EXPECT_EQ(signals, 1);
  EXPECT_EQ(drained(bus), "early0");
  bus.publish(seen("a"));
  EXPECT_EQ(signals, 1);
  EXPECT_EQ(drained(bus), "a0");
  EXPECT_EQ(drained(bus), "");
  bus.publish(seen("b"));
  EXPECT_EQ(signals, 2);
}

TEST(LocalBus, AFullBusHoldsBackOnlyNewObjects) {
  LocalBus bus(1);
  bus.publish(seen("a", 1));
  std::future<void> held = std::async(std::launch::async, [&] { bus.publish(seen("b")); });
  bus.publish(seen("a", 2));
  bus.publish(Heartbeat{});
  EXPECT_EQ(held.wait_for(20ms), std::future_status::timeout);
  EXPECT_EQ(drained(bus), "a2 beat");
  held.get();
  EXPECT_EQ(drained(bus), "b0");
}

TEST(LocalBus, ClosingFreesAPublisherAndDropsItsEvent) {
  LocalBus bus(1);
  bus.publish(seen("a"));
  std::future<void> held = std::async(std::launch::async, [&] { bus.publish(seen("b")); });
  bus.close();
  held.get();
  bus.publish(Heartbeat{});
  EXPECT_EQ(drained(bus), "a0");
}

TEST(LocalBus, CommandsReachOnlyTheCurrentHandler) {
  LocalBus bus;
  std::vector<std::uint64_t> serials;
  bus.send({.id = {.serial = 1}});
  bus.on_command([&](const Command& command) { serials.push_back(command.id.serial); });
  bus.send({.id = {.serial = 2}});
  bus.send({.id = {.serial = 3}});
  bus.on_command(nullptr);
  bus.send({.id = {.serial = 4}});
  EXPECT_EQ(serials, (std::vector<std::uint64_t>{2, 3}));
}

constexpr int objects_per_publisher = 8;
constexpr int last_version = 200;

void publish_versions(LocalBus& bus, const std::string& prefix) {
  for (int version = 1; version <= last_version; ++version) {
    for (int object = 0; object < objects_per_publisher; ++object) {
      bus.publish(seen(prefix + std::to_string(object), version));
    }
  }
}

TEST(LocalBus, UnderManyThreadsNoWakeIsLostAndNoVersionGoesBack) {
  LocalBus bus(4);
  std::counting_semaphore<> ready(0);
  bus.on_events([&] { ready.release(); });
  std::vector<std::jthread> publishers;
  for (const char* prefix : {"a", "b", "c"}) publishers.emplace_back(publish_versions, std::ref(bus), prefix);

  std::map<std::string, int> versions;
  std::size_t unfinished = publishers.size() * objects_per_publisher;
  const auto absorb = [&](const Event& event) {
    const auto& observed = std::get<Observed>(event);
    EXPECT_LT(std::exchange(versions[observed.name.name], version_of(observed)), version_of(observed));
    if (version_of(observed) == last_version) --unfinished;
  };
  while (unfinished > 0 && ready.try_acquire_for(60s)) {
    EXPECT_LE(bus.waiting(), 4U);
    for (auto events = bus.take(3); !events.empty(); events = bus.take(3)) std::ranges::for_each(events, absorb);
  }
  bus.close();
  EXPECT_EQ(unfinished, 0U);
}

}  // namespace
}  // namespace nodetide
