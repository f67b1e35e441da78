#include <fmt/core.h>

#include "test/providers/gce_azure/bench.hpp"

namespace nodetide::test {
namespace {

class Gce : public testing::Test, public Bench {
 protected:
  Gce() : Bench(Vendor::gce) {}

  // GKE shortens both clusters' names to the same prefix.
  void add_twin_clusters() {
    sky.change([](CloudState& state) {
      state.page_size = 25;
      state.own_cluster = "shop-production-eu";
    });
    for (int number = 0; number < 2 * 3 * 18; ++number) {
      sky.add({.name = fmt::format("gke-shop-production-pool{}-{:04x}-grp", number / 6, number),
               .zone = number % 3 + 1,
               .cluster = number % 2 == 0 ? "shop-production-eu" : "shop-production-us",
               .hosted = true,
               .labels = {{"tier", number < 12 ? "front" : "back"}}});
    }
    options.regional = true;
  }

  std::map<GroupId, Group> discover(const std::string& spec) {
    options.discovery = {spec};
    made.reset();
    return managed();
  }
};

TEST_F(Gce, FindsItsOwn54GroupsInARegionBesideATwinCluster) {
  add_twin_clusters();
  std::vector<GroupId> own;
  for (const Pool& pool : sky.pools()) {
    if (pool.cluster == "shop-production-eu") own.push_back(sky.id_of(pool));
  }
  std::ranges::sort(own);
  ASSERT_THAT(own, SizeIs(54));
  for (const char* spec : {"mig:clusterName=shop-production-eu,max=5", "mig:namePrefix=gke-shop-production,max=5"}) {
    std::vector<GroupId> found;
    for (const auto& [id, group] : discover(spec)) {
      found.push_back(id);
      EXPECT_EQ(group.problem.why(), "");
    }
    EXPECT_EQ(found, own) << spec;
    // The prefix alone will do only where the metadata server can name the cluster.
    options.inside_cluster = true;
  }
  // From then on, a listing costs two pages a zone and leads to no foreign group.
  const std::size_t before = sky.requests("").size();
  EXPECT_THAT(api().list(caller), SizeIs(54));
  EXPECT_EQ(sky.requests("").size() - before, 6);
}

TEST_F(Gce, DiscoversByLabelsAndKeepsToOneZoneWithoutRegional) {
  add_twin_clusters();
  EXPECT_THAT(discover("mig:clusterName=shop-production-us,label.tier=front,max=5"), SizeIs(6));
  options.regional = false;
  EXPECT_THAT(discover("mig:label.owner=shop-production-eu,max=5"), SizeIs(18));
  EXPECT_THAT(discover("mig:clusterName=shop-production-eu,clusterLocation=us-east1,max=5"), IsEmpty());
}

TEST_F(Gce, LeavesEveryGroupAloneIfItCannotTellWhichClusterIsOurs) {
  sky.add({.name = "gke-a", .size = 1});
  const Group only = discover("mig:namePrefix=gke-,max=5").begin()->second;
  EXPECT_EQ(only.problem.why() + only.cluster, "us-central1/shop");
  EXPECT_TRUE(only.machines.at(0).joined);
  sky.add({.name = "gke-b", .cluster = "other"});
  const std::map<GroupId, Group> both = managed();
  ASSERT_THAT(both, SizeIs(2));
  for (const auto& [id, group] : both) EXPECT_THAT(group.problem.why(), HasSubstr("add clusterName"));
}

TEST_F(Gce, LeavesANamedGroupOfAnotherClusterAlone) {
  sky.add({.cluster = "other"});
  options.discovery = {};
  options.named = {{0, 3, sky.id_of({}).value}};
  options.inside_cluster = true;
  EXPECT_THAT(read().group.problem.why(), HasSubstr("belongs to cluster us-central1/other"));
}

TEST_F(Gce, AZoneOrATemplateThatFailsHidesNoOtherGroup) {
  for (const int zone : {1, 2}) sky.add({.name = fmt::format("pool{}", zone), .zone = zone});
  options.regional = true;
  override_answer("instanceTemplates/pool1", {403, "{}"});
  EXPECT_THAT(api().list(caller), SizeIs(2));
  override_answer("us-central1-a", {503, "{}"});
  EXPECT_THAT(managed(), SizeIs(1));
  override_answer("/zones/", {503, "{}"});
  EXPECT_THAT(failure_of([&] { managed(); }), StartsWith("Uncertain"));
}

TEST_F(Gce, AScaleUpWhoseOperationIsLostIsNotAppliedTwice) {
  sky.add({});
  hold_jobs();
  override_answer("/wait", {503, "{}"});
  for (const int target : {2, 2, 3}) EXPECT_THAT(failure_of([&] { resize(target); }), StartsWith("Uncertain"));
  finish_jobs();
  EXPECT_EQ(sky.pool("pool").size, 2);
}

TEST_F(Gce, NeitherARepairNorAStandbyInstanceIsAFailedScaleUp) {
  sky.add({.size = 2, .standby = true});
  sky.change("pool", [](Pool& pool) {
    pool.boxes[0].state = BoxState::Repairing;
    pool.boxes[1].state = BoxState::Stopped;
    pool.size = 1;
  });
  const cloud::Description description = read();
  EXPECT_EQ(description.group.provider_id_scheme, "gce://");
  ASSERT_THAT(description.group.machines, SizeIs(1));
  EXPECT_EQ(description.group.machines[0].upkeep, Upkeep::Repairing);
  EXPECT_EQ(description.group.machines[0].failure.why(), "");
  EXPECT_FALSE(description.shortage.has_value());
}

TEST_F(Gce, ARecreationThatFailsForWantOfStockIsAShortage) {
  sky.add({.size = 1, .preemptible = true});
  sky.change("pool", [](Pool& pool) {
    pool.boxes[0].state = BoxState::Repairing;
    pool.in_stock = false;
  });
  const cloud::Description description = read();
  EXPECT_EQ(description.group.machines.at(0).upkeep, Upkeep::Repairing);
  EXPECT_THAT(description.group.machines.at(0).failure.why(), HasSubstr("POOL_EXHAUSTED"));
  EXPECT_THAT(description.shortage.value_or(cloud::Shortage{}).message, HasSubstr("POOL_EXHAUSTED"));
}

TEST_F(Gce, AStoppedInstanceIsParkedUnlessItMayHaveBeenPreempted) {
  sky.add({.size = 1});
  sky.add({.name = "spot", .size = 1, .preemptible = true});
  for (const char* name : {"pool", "spot"})
    sky.change(name, [](Pool& pool) { pool.boxes[0].state = BoxState::Stopped; });
  EXPECT_EQ(read().group.machines.at(0).upkeep, Upkeep::Parked);
  EXPECT_EQ(read("spot").group.machines.at(0).upkeep, Upkeep::None);
}

TEST_F(Gce, KnowsTheUpkeepOfEveryActionAndStatus) {
  sky.add({.size = 1});
  const std::vector<std::tuple<std::string, std::string, Upkeep>> cases{{"NONE", "RUNNING", Upkeep::None},
                                                                        {"VERIFYING", "RUNNING", Upkeep::None},
                                                                        {"CREATING", "STOPPING", Upkeep::None},
                                                                        {"DELETING", "TERMINATED", Upkeep::None},
                                                                        {"NONE", "STOPPING", Upkeep::Parked},
                                                                        {"NONE", "SUSPENDED", Upkeep::Parked},
                                                                        {"SUSPENDING", "RUNNING", Upkeep::Parked},
                                                                        {"NONE", "REPAIRING", Upkeep::Repairing},
                                                                        {"RECREATING", "TERMINATED", Upkeep::Repairing},
                                                                        {"RESTARTING", "STOPPING", Upkeep::Repairing},
                                                                        {"RESUMING", "SUSPENDED", Upkeep::Repairing},
                                                                        {"STARTING", "TERMINATED", Upkeep::Repairing}};
  for (const auto& [action, status, upkeep] : cases) {
    override_answer(
        "/listManagedInstances",
        {.body = fmt::format(R"({{"managedInstances":[{{"name":"a","currentAction":"{}","instanceStatus":"{}"}}]}})",
                             action, status)});
    EXPECT_EQ(read().group.machines.at(0).upkeep, upkeep) << action << " " << status;
  }
}

TEST_F(Gce, ScalesUpAGroupThatNumbersItsInstances) {
  for (const char* base : {"vm-###", "vm-#[20]"}) {
    sky.add({.base_name = base});
    resize(1);
    EXPECT_THAT(sky.pool("pool").boxes.at(0).id, testing::MatchesRegex("vm-[a-z0-9]{4}"));
  }
}

class BlueGreen : public Gce {
 protected:
  // The green group's name sorts first. The last two only look like groups of the same pool.
  static constexpr const char* blue = "gke-shop-web-f0f0f0f0-grp";
  static constexpr const char* green = "gke-shop-web-0a0a0a0a-grp";
  static constexpr const char* other_pool = "gke-shop-web-11111111-grp";
  static constexpr const char* other_cluster = "gke-shop-web-22222222-grp";

  BlueGreen() {
    sky.add({.name = blue, .size = 2, .hosted = true, .node_pool = "web"});
    sky.add({.name = other_pool, .size = 1, .hosted = true, .node_pool = "web-2"});
    sky.add({.name = other_cluster, .cluster = "shop-2", .hosted = true, .node_pool = "web"});
  }

  void enter(const std::string& phase) {
    sky.add({.name = green, .size = 2, .hosted = true, .node_pool = "web", .green = true});
    sky.change([&](CloudState& state) { state.blue_green_phase = phase; });
  }

  static std::string role_of(const Group& group) {
    const auto outdated = std::ranges::count(group.machines, true, &Machine::outdated);
    if (!group.rolling && !group.cannot_grow && outdated == 0) return "free";
    if (group.rolling && !group.cannot_grow && outdated == 0) return "may only grow";
    if (group.rolling && group.cannot_grow && outdated == group.alive()) return "outgoing";
    return "inconsistent";
  }
  std::vector<std::string> roles() {
    return {role_of(read(blue).group), role_of(read(green).group), role_of(read(other_pool).group)};
  }
};

TEST_F(BlueGreen, NeitherSetScalesDownAndOnlyTheOneThatStaysScalesUp) {
  EXPECT_EQ(role_of(read(blue).group), "free");
  for (const char* phase : {"CREATING_GREEN_POOL", "DRAINING_BLUE_POOL", "NODE_POOL_SOAKING", "A_NEW_PHASE"}) {
    enter(phase);
    EXPECT_THAT(roles(), ElementsAre("outgoing", "may only grow", "free")) << phase;
  }
  enter("ROLLBACK_STARTED");
  EXPECT_THAT(roles(), ElementsAre("may only grow", "outgoing", "free"));
  // A large pool may have two groups in a zone for good.
  enter("");
  EXPECT_THAT(roles(), ElementsAre("free", "free", "free"));
}

TEST_F(BlueGreen, APollSeesTheUpgradeAsSoonAsTheGreenGroupIsListed) {
  const GroupId id = sky.id_of(sky.pool(blue));
  const auto fingerprint = [&] {
    const std::vector<cloud::Listed> listed = api().list(caller);
    return std::ranges::find(listed, id, &cloud::Listed::id)->fingerprint;
  };
  const std::string before = fingerprint();
  EXPECT_EQ(role_of(managed().at(id)), "free");
  enter("CREATING_GREEN_POOL");
  EXPECT_NE(fingerprint(), before);
  EXPECT_EQ(role_of(managed().at(id)), "outgoing");
}

TEST_F(BlueGreen, WithoutGkesWordTwoGroupsOfOnePoolInOneZoneAreAnUpgrade) {
  enter("NODE_POOL_SOAKING");
  for (const Answer& answer : {Answer{403, "{}"}, Answer{503, "{}"}, Answer{200, "{}"}, sky.throttled(60)}) {
    made.reset();
    override_answer("/nodePools/", answer);
    EXPECT_THAT(roles(), ElementsAre("outgoing", "may only grow", "free")) << answer.status;
  }
  sky.change([](CloudState& state) { state.pools.erase(blue); });
  EXPECT_EQ(role_of(managed().at(sky.id_of(sky.pool(green)))), "free");
}

TEST_F(BlueGreen, ShowsAlsoIfOnlyTheBlueGroupIsManaged) {
  enter("NODE_POOL_SOAKING");
  options.discovery = {};
  options.named = {{0, 3, sky.id_of(sky.pool(blue)).value}};
  override_answer("/nodePools/", {403, "{}"});
  EXPECT_EQ(role_of(read(blue).group), "outgoing");
}

}  // namespace
}  // namespace nodetide::test
