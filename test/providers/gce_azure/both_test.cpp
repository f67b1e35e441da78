#include "providers/cloud/upgrade_detector.hpp"
#include "test/providers/gce_azure/bench.hpp"

namespace nodetide::test {
namespace {

class EitherCloud : public testing::TestWithParam<Vendor>, public Bench {
 protected:
  EitherCloud() : Bench(GetParam()) {}
};

INSTANTIATE_TEST_SUITE_P(, EitherCloud, testing::Values(Vendor::gce, Vendor::azure),
                         [](const auto& each) { return std::string(name_of(each.param)); });

TEST_P(EitherCloud, ContactsNothingUntilItIsUsed) {
  options.named = {{0, 1, sky.id_of({}).value}};
  const auto provider = cloud::make_provider(sky.make_api(options), options);
  EXPECT_THAT(sky.requests(""), IsEmpty());
  EXPECT_THAT(complaint_of([&] { std::ignore = api().id_of("pool/size"); }), HasSubstr("\"pool/size\""));
}

TEST_P(EitherCloud, ReadsEveryPageAndAsksForTheShapeOfANewMachineType) {
  for (const char* name : {"a", "b", "c", "d"}) sky.add({.name = name});
  sky.add({.name = "foreign", .cluster = "other"});
  sky.add({.size = 5,
           .labels = {{"example.com/team", "ml"}},
           .taints = {"only=us:NoSchedule"},
           .resources = {{"example.com/foo", "42"}}});
  const std::map<GroupId, Group> groups = managed();
  ASSERT_THAT(groups, SizeIs(5));
  const Pool pool = sky.pool("pool");
  const Group& group = groups.at(sky.id_of(pool));
  EXPECT_EQ(std::tuple(group.min_size, group.target, group.max_size), std::tuple(0, 5, 10));
  ASSERT_THAT(group.machines, SizeIs(5));
  EXPECT_EQ(group.machines[0].node_key, node_key(sky.provider_id(pool, pool.boxes[0])));
  EXPECT_GT(group.declared.resources.millicores, 3800);
  EXPECT_EQ(group.declared.resources.get("example.com/foo"), 42);
  EXPECT_EQ(label_of(group.declared.labels, "example.com/team"), "ml");
  EXPECT_THAT(group.declared.taints, SizeIs(1));
}

TEST_P(EitherCloud, RenewsATokenBeforeItExpiresAndWhenItIsRefused) {
  sky.add({});
  const GroupReading before = reading();
  read();
  EXPECT_THAT(sky.requests("/token"), SizeIs(1));
  sky.change([](CloudState& state) {
    ++state.token;
    state.token_seconds = 1;
  });
  api().resize(before, 1, caller);
  EXPECT_EQ(sky.pool("pool").size, 1);
  EXPECT_THAT(sky.requests("/token"), SizeIs(2));
  EXPECT_TRUE(eventually([&] { return read().group.target == 1 && sky.requests("/token").size() > 2; }));
}

TEST_P(EitherCloud, WaitsOutThrottlingThatIsNoShortage) {
  sky.add({});
  const GroupReading before = reading();
  sky.meddle([&](const Received& request, const auto& serve) {
    return LoopbackCloud::is_write(request) ? sky.throttled(7) : serve();
  });
  try {
    api().resize(before, 1, caller);
    ADD_FAILURE() << "it was not throttled";
  } catch (const cloud::ApiError& error) {
    EXPECT_EQ(error.failure(), CallFailure::Throttled);
    EXPECT_EQ(error.retry_after(), 7s);
  }
  EXPECT_EQ(sky.writes(), 1);
}

TEST_P(EitherCloud, ReportsNoStockAtTheNextReadingAndNoQuotaAtOnce) {
  sky.add({.in_stock = false});
  resize(2);
  const cloud::Description description = read();
  EXPECT_THAT(description.shortage.value_or(cloud::Shortage{}).message,
              testing::ContainsRegex("POOL_EXHAUSTED|AllocationFailed"));
  EXPECT_THAT(description.group.machines.at(1).failure.why(), Not(IsEmpty()));
  sky.change("pool", [](Pool& pool) { pool.in_quota = false; });
  EXPECT_THAT(refusal_of([&] { resize(3); }), StartsWith("OutOfCapacity"));
  sky.change("pool", [](Pool& pool) { pool.in_quota = true; });
  resize(3);
  EXPECT_EQ(sky.pool("pool").size, 3);
}

TEST_P(EitherCloud, NeverUndoesAnotherWritersResize) {
  sky.add({.size = 1});
  const GroupReading old = reading();
  sky.change([](CloudState& state) { state.resize(state.pools.at("pool"), 4); });
  EXPECT_THAT(failure_of([&] { api().resize(old, 2, caller); }), StartsWith("Conflict"));
  EXPECT_EQ(sky.writes(), 0);
}

TEST_P(EitherCloud, ARepeatedDeletionLowersTheTargetOnce) {
  sky.add({.size = 3});
  const GroupReading before = reading();
  const MachineId chosen = before.group.machines.at(1).id;
  sky.meddle([](const Received& request, const auto& serve) {
    Answer answer = serve();
    return LoopbackCloud::is_write(request) ? Answer{.body = "{", .cut = true} : answer;
  });
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(failure_of([&] { api().remove(before, chosen, caller); }), StartsWith("Uncertain"));
  }
  finish_jobs();
  const Group after = read().group;
  EXPECT_EQ(after.target, 2);
  EXPECT_THAT(after.machines, ElementsAre(before.group.machines[0], before.group.machines[2]));
}

TEST_P(EitherCloud, AListThatLacksMachinesIsAnError) {
  sky.add({.size = 3});
  for (const std::size_t shown : {0U, 2U}) {
    sky.change("pool", [&](Pool& pool) { pool.most_listed = shown; });
    EXPECT_THAT(failure_of([&] { read(); }), HasSubstr("of its 3"));
  }
}

TEST_P(EitherCloud, LowersATargetOnlyWhereNoMachineWouldGo) {
  sky.add({.size = 1});
  sky.change("pool", [](Pool& pool) { pool.size = 3; });
  EXPECT_THAT(failure_of([&] { resize(0); }), StartsWith("Rejected"));
  resize(1);
  EXPECT_EQ(sky.pool("pool").size, 1);
  EXPECT_EQ(sky.writes(), 1);
}

TEST_P(EitherCloud, OnlyTheCloudsOwnWordMakesAGroupGone) {
  EXPECT_FALSE(api().read(sky.id_of({}), caller).has_value());
  sky.add({});
  override_answer("/pool", {404, "<html>"});
  EXPECT_THAT(failure_of([&] { read(); }), StartsWith("NotFound"));
}

TEST_P(EitherCloud, ShowsAnUpdateWithItsSurgeAndOutgoingMachines) {
  for (const bool hosted : {false, true}) {
    const std::string name = hosted ? "hosted" : "plain";
    sky.add({.name = name, .size = 2, .hosted = hosted});
    EXPECT_EQ(read(name).group.rolling.why(), "");
    sky.change([&](CloudState& state) {
      Pool& pool = state.pools.at(name);
      pool.rolling = true;
      pool.boxes[0].version = ++pool.version;
      pool.boxes[0].state = BoxState::Repairing;
      state.add_box(pool);
    });
    const Group group = read(name).group;
    EXPECT_NE(group.rolling.why(), "");
    EXPECT_EQ(group.target, 2);
    const auto outdated = testing::Field(&Machine::outdated, true);
    EXPECT_THAT(group.machines, ElementsAre(outdated, outdated, Not(outdated)));
    sky.change(name, [](Pool& pool) {
      pool.rolling = false;
      pool.boxes = {{"8", BoxState::Running, 1}, {"9", BoxState::Running, 1}};
    });
    EXPECT_EQ(read(name).group.rolling.why(), "");
  }
}

TEST_P(EitherCloud, ANewTemplateAloneIsAnUpgradeOnlyWhereGkeOrAksMayBeRollingItOut) {
  override_answer("/agentPools/", {403, R"({"error": {"code": "AuthorizationFailed"}})"});
  sky.add({.name = "plain", .size = 1});
  sky.add({.size = 1, .hosted = true});
  for (const char* name : {"plain", "pool"}) sky.change(name, [](Pool& pool) { ++pool.version; });
  EXPECT_EQ(read("plain").group.rolling.why(), "");
  EXPECT_THAT(read().group.rolling.why(), HasSubstr("is upgrading"));
  EXPECT_THAT(read().group.rolling.why(), HasSubstr("is upgrading"));
  EXPECT_LE(sky.requests("/agentPools/").size(), 1);
}

TEST_P(EitherCloud, SendsItsTokenToNoOtherServer) {
  const Server elsewhere(in_turn({{.body = "{}"}}));
  sky.add({});
  read();
  sky.change([&](CloudState& state) { state.link_url = elsewhere.url(); });
  resize(1);
  EXPECT_EQ(read().group.target, 1);
  resize(3);
  EXPECT_EQ(failure_of([&] { read(); }),
            GetParam() == Vendor::gce ? "no error" : "Uncertain: a list goes on at another host");
  EXPECT_THAT(elsewhere.received(), IsEmpty());
}

TEST(UpgradeDetector, LastsWhileOutdatedMachinesKeepGoing) {
  cloud::UpgradeDetector upgrade_detector;
  Group group{.id = GroupId("pool")};
  EXPECT_FALSE(upgrade_detector.under_way(group, 1h));
  for (const char* id : {"a", "b", "c"}) group.machines.push_back({.id = MachineId(id), .outdated = true});
  EXPECT_TRUE(upgrade_detector.under_way(group, 2h));
  EXPECT_TRUE(upgrade_detector.under_way(group, 3h));
  EXPECT_FALSE(upgrade_detector.under_way(group, 4h));
  upgrade_detector.disregard(group.id, MachineId("c"));
  EXPECT_FALSE(upgrade_detector.under_way(group, 4h));
  group.machines.pop_back();
  EXPECT_FALSE(upgrade_detector.under_way(group, 5h));
  group.machines.pop_back();
  EXPECT_TRUE(upgrade_detector.under_way(group, 6h));
  group.machines.pop_back();
  EXPECT_TRUE(upgrade_detector.under_way(group, 7h));
  EXPECT_FALSE(upgrade_detector.under_way(group, 7h + cloud::UpgradeDetector::aftermath));
}

}  // namespace
}  // namespace nodetide::test
