#include "test/providers/gce_azure/bench.hpp"

namespace nodetide::test {
namespace {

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
  EXPECT_NE(read().group.cannot_grow, "");
  EXPECT_THAT(failure_of([&] { resize(2); }), StartsWith("Rejected"));
  finish_jobs();
  EXPECT_EQ(read().group.target, 1);
  EXPECT_EQ(read().group.cannot_grow, "");
  EXPECT_FALSE(read().busy);
}

TEST_F(Azure, AnAcceptedDeletionShowsUntilItsOperationFails) {
  sky.add({.size = 2});
  hold_jobs();
  api().remove(reading(), MachineId("1"), caller);
  sky.change("pool", [](Pool& pool) { pool.boxes[0].state = BoxState::Running; });
  EXPECT_EQ(read().group.alive(), 1);
  override_answer("/operations/", {409, R"({"error": {"code": "OperationPreempted"}})"});
  const cloud::Description description = read();
  EXPECT_EQ(std::pair(description.group.alive(), description.group.target), std::pair(2, 2));
  EXPECT_THAT(description.notices, ElementsAre(HasSubstr("deleting machine 1 failed with OperationPreempted")));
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
  resize(2);
  sky.change("pool", [](Pool& pool) { pool.size = 3; });
  EXPECT_EQ(read().group.declared.resources.millicores, 2000);
  EXPECT_THAT(failure_of([&] { resize(2); }), StartsWith("Rejected"));
  for (const char* call : {"/skus", "/latest", "/instanceView", "/operations/"})
    EXPECT_THAT(sky.requests(call), SizeIs(1)) << call;
}

TEST_F(Azure, NamesAGroupInAnyCaseAndKeepsStoppedMachines) {
  sky.add({.size = 1, .cluster = "untagged"});
  sky.change("pool", [](Pool& pool) { pool.boxes[0].state = BoxState::Stopped; });
  options.named = {{0, 3, "Pool"}};
  EXPECT_TRUE(managed().at(GroupId("Pool")).machines.at(0).joined);
}

}  // namespace
}  // namespace nodetide::test
