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
      EXPECT_EQ(group.problem, "");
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
  EXPECT_EQ(only.problem + only.cluster, "us-central1/shop");
  EXPECT_TRUE(only.machines.at(0).joined);
  sky.add({.name = "gke-b", .cluster = "other"});
  const std::map<GroupId, Group> both = managed();
  ASSERT_THAT(both, SizeIs(2));
  for (const auto& [id, group] : both) EXPECT_THAT(group.problem, HasSubstr("add clusterName"));
}

TEST_F(Gce, LeavesANamedGroupOfAnotherClusterAlone) {
  sky.add({.cluster = "other"});
  options.discovery = {};
  options.named = {{0, 3, sky.id_of({}).value}};
  options.inside_cluster = true;
  EXPECT_THAT(read().group.problem, HasSubstr("belongs to cluster us-central1/other"));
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

TEST_F(Gce, GrowthWhoseOperationIsLostIsNotAddedTwice) {
  sky.add({});
  hold_jobs();
  override_answer("/wait", {503, "{}"});
  for (const int target : {2, 2, 3}) EXPECT_THAT(failure_of([&] { resize(target); }), StartsWith("Uncertain"));
  finish_jobs();
  EXPECT_EQ(sky.pool("pool").size, 2);
}

TEST_F(Gce, NeitherARepairNorAStandbyInstanceIsAFailedPurchase) {
  sky.add({.size = 2});
  sky.change("pool", [](Pool& pool) {
    pool.boxes[0].state = BoxState::Repairing;
    pool.boxes[1].state = BoxState::Stopped;
    pool.size = 1;
  });
  const cloud::Description description = read();
  ASSERT_THAT(description.group.machines, SizeIs(1));
  EXPECT_EQ(description.group.machines[0].failure, "");
  EXPECT_FALSE(description.shortage.has_value());
}

}  // namespace
}  // namespace nodetide::test
