#include <gtest/gtest.h>

#include <algorithm>

#include "actors/executor/executor.hpp"
#include "providers/kubernetes/cluster.hpp"
#include "support/clock.hpp"
#include "test/support/loopback/fixtures.hpp"

namespace nodetide::test {
namespace {

class NoGroups final : public Provider {
  void start(EventSink& /*sink*/) override {}
  void resync() override {}
  std::optional<GroupReading> read_group(const GroupId&, Freshness, const CallGuard&) override { return {}; }
  void set_target(const GroupReading&, int, const CallGuard&) override {}
  void set_mark(const GroupId&, const MachineId&, bool, const CallGuard&) override {}
};

TEST(CapacityWrites, NeedTheLeaderAndAreLoggedOnceWhileTheyKeepFailing) {
  const Answer forbidden{403, R"({"message": "no"})"};
  const Answer object{200, R"({"metadata": {"uid": "u", "resourceVersion": "1"}})"};
  const Server server(in_turn({forbidden, forbidden, object, object, forbidden}));
  kubernetes::Client client(options_for(server));
  const auto access = kubernetes::make_cluster_access(client, {});
  NoGroups provider;
  const LiveClock clock;
  Executor executor(*access, provider, clock, {}, [] { return Epoch(1); });
  std::uint64_t serial = 0;
  const auto outcome_of = [&](const Action& action, Epoch epoch) {
    const Command command{.id = {.serial = ++serial}, .epoch = epoch, .deadline = clock.now() + 1h, .action = action};
    return executor.execute(command).value_or(CommandResult{.outcome = Outcome::Unknown}).outcome;
  };

  const WriteObjectStatus status{Source::CapacityBuffers, {"s", "b"}, Uid("u")};
  testing::internal::CaptureStderr();
  for (const Outcome expected : {Outcome::Failed, Outcome::Failed, Outcome::Done, Outcome::Failed})
    EXPECT_EQ(outcome_of(status, Epoch(1)), expected);
  const std::string logged = testing::internal::GetCapturedStderr();
  EXPECT_EQ(std::ranges::count(logged, '\n'), 2) << logged;
  EXPECT_NE(logged.find("the status of CapacityBuffer s/b could not be written"), std::string::npos);

  EXPECT_EQ(outcome_of(status, Epoch(2)), Outcome::Refused);
  EXPECT_EQ(outcome_of(CopyPodTemplate{{"s", "b"}}, Epoch(2)), Outcome::Refused);
  EXPECT_EQ(server.received().size(), 5U);
}

}  // namespace
}  // namespace nodetide::test
