#include "test/providers/gce_azure/bench.hpp"

namespace nodetide::test {
namespace {

using testing::Field;

class Azure : public testing::Test, public Bench {
 protected:
  Azure() : Bench(Vendor::azure) {}
};

TEST_F(Azure, ACapacityThatStillCountsDeletedMachinesIsNeitherTheTargetNorWrittenBack) {
  sky.add({.size = 3});
  hold_jobs();
  for (const std::size_t index : {0U, 2U}) api().remove(reading(), read().group.machines.at(index).id, caller);
  EXPECT_EQ(sky.pool("pool").size, 3);
  EXPECT_EQ(read().group.target, 1);
  EXPECT_NE(read().group.cannot_grow.why(), "");
  EXPECT_THAT(failure_of([&] { resize(2); }), StartsWith("Rejected"));
  finish_jobs();
  EXPECT_EQ(read().group.target, 1);
  EXPECT_EQ(read().group.cannot_grow.why(), "");
  EXPECT_FALSE(read().busy);
}

TEST_F(Azure, AnAcceptedDeletionShowsUntilItsOperationFails) {
  sky.add({.size = 2});
  hold_jobs();
  api().remove(reading(), MachineId("1"), caller);
  sky.change("pool", [](Pool& pool) { pool.boxes[0].state = BoxState::Running; });
  EXPECT_EQ(read().group.alive(), 1);
  override_answer("/operations/", {409, R"({"error": {"code": "InternalExecutionError"}})"});
  const cloud::Description description = read();
  EXPECT_EQ(std::pair(description.group.alive(), description.group.target), std::pair(2, 2));
  EXPECT_THAT(description.notices, ElementsAre(HasSubstr("deleting machine 1 failed with InternalExecutionError")));
  EXPECT_FALSE(description.group.machines.at(0).deletion_preempted);
}

TEST_F(Azure, AFailedOperationIsAShortageEvenWithNoMachineToShowIt) {
  sky.add({.in_stock = false});
  hold_jobs();
  resize(1);
  sky.change("pool", [](Pool& pool) { pool.boxes.clear(); });
  EXPECT_TRUE(read().launching);
  EXPECT_FALSE(read().shortage.has_value());
  finish_jobs();
  EXPECT_THAT(read().shortage.value_or(cloud::Shortage{}).message, HasSubstr("ZonalAllocationFailed"));
}

TEST_F(Azure, AnOperationIsLeftAloneUntilItsRetryAfter) {
  sky.add({});
  sky.meddle([](const Received&, const auto& serve) {
    Answer answer = serve();
    answer.headers["Retry-After"] = "600";
    return answer;
  });
  resize(1);
  EXPECT_TRUE(read().busy);
  EXPECT_THAT(sky.requests("/operations/"), IsEmpty());
}

TEST_F(Azure, AChangeJustBeforeTheWriteFailsItsCondition) {
  sky.add({.size = 1});
  sky.meddle([&](const Received& request, const auto& serve) {
    if (request.method == "PATCH") sky.change([](CloudState& state) { state.resize(state.pools.at("pool"), 4); });
    return serve();
  });
  EXPECT_THAT(failure_of([&] { resize(2); }), StartsWith("Conflict"));
  EXPECT_EQ(sky.pool("pool").size, 4);
}

TEST_F(Azure, AFlexibleSetLosesTheMachineOfThatName) {
  sky.add({.size = 3, .flexible = true});
  const Pool pool = sky.pool("pool");
  const Machine chosen = read().group.machines.at(1);
  EXPECT_EQ(chosen.node_key, node_key(sky.provider_id(pool, pool.boxes[1])));
  api().remove(reading(), chosen.id, caller);
  finish_jobs();
  EXPECT_EQ(read().group.find(chosen.id), nullptr);
  EXPECT_EQ(read().group.target, 2);
}

TEST_F(Azure, ForceIsDroppedWhereItIsRefused) {
  variables = {{"AZURE_ENABLE_FORCE_DELETE", "true"}};
  sky.add({.size = 1});
  override_answer("forceDeletion=true", {409, R"({"error": {"code": "OperationNotAllowed"}})"});
  api().remove(reading(), MachineId("1"), caller);
  EXPECT_THAT(sky.requests("/delete"), ElementsAre(HasSubstr("forceDeletion=true"), HasSubstr("forceDeletion=false")));
}

TEST_F(Azure, EachExtraCallThatIsDeniedCostsOnlyItsOwnCheck) {
  sky.add({.size = 1, .resources = {{"cpu", "2"}, {"memory", "8Gi"}}});
  sky.meddle([](const Received& request, const auto& serve) {
    const auto extras = {"/skus", "/latest", "/instanceView", "/operations/"};
    const auto asked = [&](const char* text) { return request.path.find(text) != std::string::npos; };
    return std::ranges::any_of(extras, asked) ? Answer{403, R"({"error": {"code": "AuthorizationFailed"}})"} : serve();
  });
  hold_jobs();
  resize(2);
  sky.change("pool", [](Pool& pool) { pool.size = 3; });
  EXPECT_EQ(read().group.declared.resources.millicores, 2000);
  EXPECT_THAT(failure_of([&] { resize(2); }), StartsWith("Rejected"));
  for (const char* call : {"/skus", "/latest", "/instanceView", "/operations/"})
    EXPECT_THAT(sky.requests(call), SizeIs(1)) << call;
}

TEST_F(Azure, NamesAGroupInAnyCase) {
  sky.add({.size = 1, .cluster = "untagged"});
  options.named = {{0, 3, "Pool"}};
  EXPECT_EQ(managed().at(GroupId("Pool")).provider_id_scheme, "azure://");
}

TEST_F(Azure, ADeallocatedMachineIsParkedEvenIfItFailsToStartAgain) {
  sky.add({.size = 4});
  sky.change("pool", [](Pool& pool) {
    pool.boxes[0].state = BoxState::Stopped;
    pool.boxes[1].state = BoxState::OutOfStock;
    pool.boxes[1].created -= 24h;
  });
  const auto parked = testing::AllOf(Field(&Machine::upkeep, Upkeep::Parked), Field(&Machine::failure, Impediment()));
  const auto usual = Field(&Machine::upkeep, Upkeep::None);
  EXPECT_THAT(read().group.machines, ElementsAre(parked, parked, usual, usual));
  EXPECT_FALSE(read().shortage.has_value());
  sky.change("pool", [](Pool& pool) { pool.boxes[2].state = BoxState::OutOfStock; });
  EXPECT_THAT(read().group.machines, ElementsAre(parked, parked, usual, usual));
  EXPECT_THAT(read().group.machines.at(2).failure.why(), HasSubstr("ZonalAllocationFailed"));
}

TEST_F(Azure, AnEvictedSpotMachineIsNotParked) {
  sky.add({.name = "uniform", .size = 1, .eviction_policy = "Deallocate"});
  sky.add({.name = "flexible", .size = 1, .flexible = true, .eviction_policy = "Deallocate"});
  sky.add({.name = "deleting", .size = 1, .eviction_policy = "Delete"});
  for (const Pool& each : sky.pools()) {
    sky.change(each.name, [](Pool& pool) { pool.boxes[0].state = BoxState::Stopped; });
    EXPECT_EQ(read(each.name).group.machines.at(0).upkeep, each.name == "deleting" ? Upkeep::Parked : Upkeep::None);
  }
}

TEST_F(Azure, AnEmptyAksPoolDeclaresItsOwnSettingsAndTagsWin) {
  const std::string spot = "kubernetes.azure.com/scalesetpriority=spot:NoSchedule";
  sky.add({.hosted = true,
           .labels = {{"team", "tagged"}},
           .eviction_policy = "Delete",
           .aks = {.labels = {{"example.com/card", "big"}, {"team", "ml"}},
                   .taints = {"gpu:NoSchedule", spot, "odd"},
                   .max_pods = 30}});
  const cloud::Description description = read();
  const DeclaredNode& node = description.group.declared;
  EXPECT_EQ(label_of(node.labels, "example.com/card"), "big");
  EXPECT_EQ(label_of(node.labels, "team"), "tagged");
  EXPECT_THAT(node.taints, testing::UnorderedElementsAre(testing::Property(&Taint::text, "gpu:NoSchedule"),
                                                         testing::Property(&Taint::text, spot)));
  EXPECT_EQ(node.resources.pods, 30);
  EXPECT_THAT(description.notices, ElementsAre(HasSubstr("odd")));
}

TEST_F(Azure, AStoppedAksPoolIsPausedAndOneThatDeallocatesIsLeftAlone) {
  sky.add({.hosted = true, .aks = {.stopped = true}});
  EXPECT_THAT(read().group.paused.why(), HasSubstr("stopped"));
  sky.change("pool", [](Pool& pool) { pool.aks = {.scale_down_mode = "Deallocate"}; });
  EXPECT_EQ(read().group.paused.why(), "");
  EXPECT_THAT(read().group.problem.why(), HasSubstr("--scale-down-mode"));
}

TEST_F(Azure, AnInstanceMixPromisesTheLeastOfItsSizes) {
  sky.add({.flexible = true, .mix = {"Standard_Z4s_v9", "Standard_Z2m_v9"}});
  const DeclaredNode node = read().group.declared;
  EXPECT_EQ(node.resources.millicores, 2000);
  EXPECT_EQ(node.resources.memory_bytes, std::int64_t{16} << 30);
  EXPECT_EQ(label_of(node.labels, "node.kubernetes.io/instance-type"), "(none)");
  sky.change("pool", [](Pool& pool) { pool.mix.emplace_back("Standard_New"); });
  EXPECT_THAT(read().notices, ElementsAre(HasSubstr("Standard_New")));
}

TEST_F(Azure, AnUnfilledFlexibleSetIsLoweredOnceItRestsAndTwoListingsAgree) {
  sky.add({.size = 3, .flexible = true});
  hold_jobs();
  resize(5);
  sky.change("pool", [](Pool& pool) { pool.boxes.pop_back(); });
  EXPECT_THAT(failure_of([&] { resize(4); }), StartsWith("Rejected"));
  finish_jobs();
  sky.change("pool", [](Pool& pool) { pool.most_listed = 3; });
  const GroupReading partial = reading();
  sky.change("pool", [](Pool& pool) { pool.most_listed = 10; });
  EXPECT_THAT(failure_of([&] { api().resize(partial, 3, caller); }), StartsWith("Rejected"));
  resize(4);
  EXPECT_EQ(sky.pool("pool").size, 4);
  EXPECT_EQ(sky.pool("pool").boxes.front().id, "pool-1");
}

}  // namespace
}  // namespace nodetide::test
