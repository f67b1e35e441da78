// The program as an operator runs it.

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "test/end_to_end/program.hpp"

namespace nodetide::test {
namespace {

TEST_F(Program, GrowsFromZeroAndReturnsOnV1beta1) {
  add_group({});
  start({}, {"CAPI_VERSION=v1beta1"});
  grows_from_zero_and_returns();
  EXPECT_FALSE(writes("/v1beta1/").empty());
  EXPECT_EQ(writes("/v1beta2/"), Words{});
}

TEST_F(Program, GrowsFromZeroByATemplateOnV1beta2) {
  add_group({.by_template = true});
  launch({kubeconfig_of(User::TemplateReader)});
  grows_from_zero_and_returns();
}

TEST_F(Program, SaysOnceThatTemplatesAreForbiddenAndUsesAnnotations) {
  add_group({.name = "unknown", .by_template = true});
  add_group({});
  const Process& program = start();
  grows_from_zero_and_returns();
  const std::string log = program.output();
  EXPECT_NE(log.find("templates of kind BoxTemplate"), std::string::npos);
  EXPECT_EQ(log.find("is forbidden"), log.rfind("is forbidden"));
}

TEST_F(Program, DrainsByEviction) {
  add_group({.size = 1});
  run_pods(1, "500m");
  ASSERT_TRUE(runs(1));
  plane().merge(group_path_, {{"spec", {{"replicas", 2}}}});
  ASSERT_TRUE(has_nodes(2));
  const std::string newest = nodes().back();
  anchor(newest);
  start();
  ASSERT_TRUE(has_nodes(1));
  EXPECT_TRUE(eventually([&] { return hosts() == Words{newest, newest}; }));
  EXPECT_EQ(writes("/eviction 201").size(), 1U) << join(writes(""), "\n");
}

TEST_F(Program, ScalesAMachineDeployment) { removes_the_idle_machine_and_no_other("MachineDeployment"); }
TEST_F(Program, ScalesAMachineSet) { removes_the_idle_machine_and_no_other("MachineSet"); }
TEST_F(Program, ScalesAMachinePool) { removes_the_idle_machine_and_no_other("MachinePool"); }

TEST_F(Program, OnlyGrowsAMachinePoolWithoutMachines) {
  add_group({.kind = "MachinePool", .patch = {{"metadata", {{"annotations", {{machineless_annotation, ""}}}}}}});
  const std::string pool = group_path_;
  start();
  run_pods(1);
  ASSERT_TRUE(runs(1));
  run_pods(0);
  ASSERT_TRUE(runs(0));
  // A group that becomes idle later shows when the pool's node would have gone.
  add_group({.name = "witness", .size = 1});
  ASSERT_TRUE(eventually([&] { return replicas() == 0; }));
  EXPECT_EQ(plane().get(pool).at("spec").at("replicas"), 1);
  EXPECT_FALSE(is_being_removed(nodes().front()));
}

TEST_F(Program, LeavesAPausedGroupAloneUntilItResumes) {
  add_group({.name = "paused", .size = 1});
  ASSERT_TRUE(has_nodes(1));
  const std::string paused = group_path_;
  plane().merge(paused, {{"metadata", {{"annotations", {{"cluster.x-k8s.io/paused", ""}}}}}});
  add_group({.name = "witness", .size = 1});
  start();
  ASSERT_TRUE(eventually([&] { return replicas() == 0; }));
  run_pods(2);
  ASSERT_TRUE(runs(2));
  EXPECT_EQ(writes("/machinedeployments/paused"), Words{});
  EXPECT_EQ(writes("/machines/paused"), Words{});

  run_pods(0);
  plane().merge(paused, {{"metadata", {{"annotations", {{"cluster.x-k8s.io/paused", nullptr}}}}}});
  EXPECT_TRUE(has_nodes(0));
}

TEST_F(Program, ReportsThatAClusterClassPinsReplicas) {
  add_group({.size = 1,
             .patch = {{"metadata",
                        {{"labels", {{"topology.cluster.x-k8s.io/owned", ""}}},
                         {"annotations", {{pinned_annotation, "1"}}}}}}});
  EXPECT_TRUE(logs(start(), "probably pins replicas"));
  EXPECT_FALSE(writes("/scale 200").empty());
  EXPECT_EQ(nodes().size(), 1U);
}

TEST_F(Program, SigtermUndoesARemovalAndFreesTheLease) {
  add_group({.size = 1});
  ASSERT_TRUE(has_nodes(1));
  const std::string node = nodes().front();
  const auto cordoned = [&] { return plane().get("/api/v1/nodes/" + node).at("spec").value("unschedulable", false); };
  Process& program = start({"--node-delete-delay-after-taint=10m"});
  ASSERT_TRUE(eventually([&] { return is_being_removed(node) && cordoned(); }));
  EXPECT_NE(plane().get(lease_path).at("spec").value("holderIdentity", ""), "");

  program.signal(SIGTERM);
  ASSERT_TRUE(eventually([&] { return program.exit_code().has_value(); }));
  EXPECT_EQ(program.exit_code(), 0);
  EXPECT_FALSE(is_being_removed(node));
  EXPECT_FALSE(cordoned());
  EXPECT_EQ(replicas(), 1);
  EXPECT_EQ(plane().get(lease_path).at("spec").value("holderIdentity", ""), "");
}

TEST_F(Program, ALeaderPausedPastItsLeaseSendsNothing) {
  const auto holder = [] { return plane().get(lease_path).at("spec").value("holderIdentity", ""); };
  add_group({.size = 1});
  ASSERT_TRUE(has_nodes(1));
  const std::string node = nodes().front();
  // It stops with a removal that falls due during the pause.
  Process& leader = start({"--node-delete-delay-after-taint=6s", "--leader-elect-lease-duration=8s",
                           "--leader-elect-renew-deadline=6s", "--leader-elect-retry-period=1s"});
  ASSERT_TRUE(eventually([&] { return is_being_removed(node); }));
  leader.signal(SIGSTOP);
  const std::string first = holder();
  launch({kubeconfig_of(User::TemplateReader), "--scale-down-enabled=false", "--leader-elect-retry-period=500ms"});
  ASSERT_TRUE(eventually([&] { return holder() != first; }));

  const Words before = writes("");
  leader.signal(SIGCONT);
  ASSERT_TRUE(eventually([&] { return leader.exit_code().has_value(); }));
  EXPECT_EQ(leader.exit_code(), 1);
  EXPECT_EQ(writes(""), before);
  EXPECT_TRUE(eventually([&] { return !is_being_removed(node); }));
  EXPECT_EQ(replicas(), 1);
}

// Who the program is in each cluster. Both are one server here, so a credential used in the wrong place is refused.
struct ConnectionMode {
  const char* name;
  std::optional<User> service_account;
  std::optional<User> kubeconfig;
  std::optional<User> cloud_config;
  bool authoritative = false;
};

class Connection : public Program, public testing::WithParamInterface<ConnectionMode> {};

TEST_P(Connection, ReachesBothClusters) {
  const ConnectionMode mode = GetParam();
  Words flags;
  Words environment;
  if (mode.kubeconfig) flags.push_back(kubeconfig_of(*mode.kubeconfig));
  if (mode.cloud_config) flags.push_back("--cloud-config=" + plane().kubeconfig(*mode.cloud_config));
  if (mode.authoritative) flags.emplace_back("--clusterapi-cloud-config-authoritative");
  if (mode.service_account) {
    environment = {"KUBERNETES_SERVICE_HOST=127.0.0.1", fmt::format("KUBERNETES_SERVICE_PORT={}", plane().port()),
                   "NODETIDE_SERVICE_ACCOUNT_DIR=" + plane().service_account_dir(*mode.service_account)};
  }
  add_group({});
  launch(flags, environment);
  run_pods(1);
  EXPECT_TRUE(runs(1));
}

INSTANTIATE_TEST_SUITE_P(
    Modes, Connection,
    testing::Values(ConnectionMode{"InclusterIncluster", User::Autoscaler, {}, {}},
                    ConnectionMode{"InclusterKubeconfig", User::WorkloadOnly, {}, User::ManagementOnly},
                    ConnectionMode{"KubeconfigIncluster", User::ManagementOnly, User::WorkloadOnly, {}, true},
                    ConnectionMode{"KubeconfigKubeconfig", {}, User::WorkloadOnly, User::ManagementOnly},
                    ConnectionMode{"SingleKubeconfig", {}, User::Autoscaler, {}}),
    [](const auto& mode) { return mode.param.name; });

}  // namespace
}  // namespace nodetide::test
