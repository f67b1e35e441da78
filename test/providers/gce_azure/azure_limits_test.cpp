#include "test/providers/gce_azure/bench.hpp"

namespace nodetide::test {
namespace {

class AzureLimits : public testing::Test, public Bench {
 protected:
  AzureLimits() : Bench(Vendor::azure) {
    sky.change([](CloudState& state) { state.page_size = 100; });
  }

  GroupReading command_reading(Freshness freshness) {
    if (!provider_) provider_ = cloud::make_provider(sky.make_api(options), options);
    return provider_->read_group(GroupId("pool"), freshness, {}).value_or(GroupReading{});
  }
  // As another client of the subscription may.
  void exhaust(const std::string& bucket) {
    sky.change([&](CloudState& state) { state.buckets[bucket] = {.spent = 10'000}; });
  }
  int throttled_calls() {
    int count = 0;
    sky.change([&](const CloudState& state) { count = state.throttled_calls; });
    return count;
  }

  std::unique_ptr<Provider> provider_;
};

TEST_F(AzureLimits, PollingBusyGroupsEmptiesNoBucket) {
  sky.add({.size = 1});
  for (const char* name : {"a", "b", "c"}) sky.add({.name = name, .size = 1, .hosted = true});
  hold_jobs();
  resize(3);
  sky.change("pool", [](Pool& pool) { pool.boxes.pop_back(); });
  for (int poll = 0; poll < 60; ++poll) ASSERT_EQ(managed().at(GroupId("pool")).cannot_shrink.why(), "");
  EXPECT_EQ(throttled_calls(), 0);
  EXPECT_LT(sky.requests("/agentPools/").size(), 20);
}

TEST_F(AzureLimits, DrainingManyNodesAndDeletingEachAloneEmptiesNoBucket) {
  sky.add({.size = 20, .max = 20});
  hold_jobs();
  for (int look = 0; look < 60; ++look) ASSERT_EQ(command_reading(Freshness::Size).group.target, 20);
  EXPECT_THAT(sky.requests("/rollingUpgrades/"), SizeIs(1));
  for (int machine = 1; machine <= 20; ++machine) {
    const GroupReading before = command_reading(Freshness::Everything);
    ASSERT_EQ(before.group.cannot_shrink.why(), "");
    provider_->delete_machines(before, {MachineId(std::to_string(machine))}, {});
    ASSERT_EQ(command_reading(Freshness::Everything).group.target, 20 - machine);
  }
  finish_jobs();
  EXPECT_THAT(sky.pool("pool").boxes, IsEmpty());
  EXPECT_EQ(throttled_calls(), 0);
}

TEST_F(AzureLimits, ARateLimitThatOthersHaveSpentBlocksOnlyScaleDown) {
  sky.add({.size = 1});
  exhaust("LowCostGet/pool");
  EXPECT_THAT(read().group.cannot_shrink.why(), HasSubstr("upgrade"));
  resize(2);
  EXPECT_EQ(read().group.target, 2);
  EXPECT_EQ(throttled_calls(), 2);
}

TEST_F(AzureLimits, AnOutageOfAksBlocksOnlyScaleDownAndOnlyWhileItLasts) {
  sky.add({.size = 1, .hosted = true});
  override_answer("/agentPools/", {503, R"({"error": {"code": "ServiceUnavailable"}})"});
  EXPECT_THAT(read().group.cannot_shrink.why(), HasSubstr("upgrade"));
  resize(2);
  sky.meddle({});
  EXPECT_TRUE(eventually([&] { return !managed().at(GroupId("pool")).cannot_shrink; }));
}

TEST_F(AzureLimits, APollAsksAboutUpgradesAgainWhenTheScaleSetChanges) {
  sky.add({.size = 1, .hosted = true});
  EXPECT_EQ(managed().at(GroupId("pool")).rolling.why(), "");
  sky.change("pool", [](Pool& pool) {
    pool.rolling = true;
    ++pool.revision;
  });
  EXPECT_NE(managed().at(GroupId("pool")).rolling.why(), "");
}

TEST_F(AzureLimits, ManyScaleUpsWaitForTheirTurnInsteadOfFailing) {
  sky.add({.max = 100});
  int size = 0;
  while (size < 20 && !read().group.cannot_grow) resize(++size);
  EXPECT_GE(size, 8);
  EXPECT_THAT(read().group.cannot_grow.why(), HasSubstr("rate limit"));
  EXPECT_EQ(throttled_calls(), 0);
}

TEST_F(AzureLimits, AThrottledScaleUpLeavesTheGroupReadable) {
  sky.add({});
  exhaust("Update/pool");
  const GroupReading before = command_reading(Freshness::Size);
  EXPECT_THAT(failure_of([&] { provider_->set_target(before, 1, {}); }), StartsWith("Conflict"));
  EXPECT_THAT(command_reading(Freshness::Size).group.cannot_grow.why(), HasSubstr("rate limit"));
}

}  // namespace
}  // namespace nodetide::test
