// --surge-before-evict. No Deployment controller runs, so the tests play its part.

#include "test/end_to_end/program.hpp"

namespace nodetide::test {
namespace {

class Surging : public Program {
 protected:
  static constexpr const char* rbac = "/apis/rbac.authorization.k8s.io/v1/";

  void TearDown() override {
    Program::TearDown();
    if (namespace_name_.empty()) return;
    for (const char* plural : {"clusterrolebindings", "clusterroles"})
      plane().remove(fmt::format("{}{}/surge", rbac, plural));
  }

  static void allow_deployments() {
    plane().create(fmt::format("{}clusterroles", rbac), parse_json(R"({"metadata": {"name": "surge"}, "rules": [
        {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get", "list", "watch", "patch"]}]})"));
    plane().create(fmt::format("{}clusterrolebindings", rbac), parse_json(R"({"metadata": {"name": "surge"},
        "roleRef": {"kind": "ClusterRole", "name": "surge"}, "subjects": [{"kind": "Group", "name": "workload"}]})"));
  }

  [[nodiscard]] std::string apps(const std::string& rest) const {
    return "/apis/apps/v1/namespaces/" + namespace_name_ + "/" + rest;
  }

  // Its node is underused, and another has room for it.
  void run_lone_replica() {
    add_group({.size = 1});
    run_pods(1, "100m");
    ASSERT_TRUE(runs(1));
    const Json spec = plane().get(apps("replicasets/web")).at("spec");
    const Json made = plane().create(apps("deployments"), {{"metadata", {{"name", "web"}}}, {"spec", spec}});
    plane().merge(apps("deployments/web/status"),
                  {{"status", {{"observedGeneration", 1}, {"replicas", 1}, {"updatedReplicas", 1}}}});
    const Json owner = {{"apiVersion", "apps/v1"},
                        {"kind", "Deployment"},
                        {"name", "web"},
                        {"uid", made.at("metadata").at("uid")},
                        {"controller", true}};
    plane().merge(apps("replicasets/web"), {{"metadata", {{"ownerReferences", Json::array({owner})}}}});
    plane().create("/api/v1/nodes", ready_node("home", "other:///home"));
    ASSERT_TRUE(has_nodes(2));
  }
};

TEST_F(Surging, RestartsTheDeploymentOnceAndEvictsNothing) {
  allow_deployments();
  run_lone_replica();
  const Json pod = plane().items("/api/v1/namespaces/" + namespace_name_ + "/pods").at(0);
  start({"--surge-before-evict"});
  ASSERT_TRUE(eventually([&] { return !writes("/deployments/web").empty(); }));
  const Json annotations = plane().get(apps("deployments/web")).at("/spec/template/metadata/annotations"_json_pointer);
  EXPECT_EQ(annotations, Json({{"nodetide.io/replaces-pod", pod.at("metadata").at("uid")}}));

  run_pods(1, "100m", "successor");
  ASSERT_TRUE(runs(2));
  EXPECT_EQ(replicas(), 1);
  run_pods(0);
  EXPECT_TRUE(has_nodes(1));
  EXPECT_EQ(writes("/deployments").size(), 1U);
  EXPECT_EQ(writes("/eviction"), Words{});
}

TEST_F(Surging, WithoutThePermissionItWarnsAndEvicts) {
  run_lone_replica();
  EXPECT_TRUE(logs(start({"--surge-before-evict"}), "lone replicas are evicted without a surge"));
  EXPECT_TRUE(has_nodes(1));
  EXPECT_EQ(writes("/eviction").size(), 1U);
  EXPECT_EQ(writes("/deployments"), Words{});
}

}  // namespace
}  // namespace nodetide::test
