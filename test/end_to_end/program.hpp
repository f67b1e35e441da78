#pragma once

#include <fmt/core.h>

#include <list>

#include "test/end_to_end/cluster.hpp"

namespace nodetide::test {

inline constexpr const char* lease_path =
    "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cluster-autoscaler";
using Words = std::vector<std::string>;

// Runs nodetide itself, with stand-ins for the controllers.
class Program : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (namespace_name_.empty()) return;
    stand_ins_.emplace(plane(), namespace_name_);
    earlier_writes_ = plane().writes_by(User::Autoscaler).size();
  }

  void TearDown() override {
    for (const Process& program : programs_) {
      if (HasFailure()) fmt::print("nodetide's log:\n{}\n", program.output());
    }
    programs_.clear();
    ClusterTest::TearDown();
  }

  static std::string kubeconfig_of(User user) { return "--kubeconfig=" + plane().kubeconfig(user); }

  // With timers short enough for a test. Of a flag that is given twice, the later wins.
  Process& launch(const Words& flags, const Words& environment = {}) {
    Words arguments = {"--cloud-provider=clusterapi",          fmt::format("--address=127.0.0.1:{}", free_port()),
                       "--scale-down-unneeded-time=1s",        "--scale-down-delay-after-add=1s",
                       "--scale-down-delay-after-failure=1s",  "--unremovable-node-recheck-timeout=1s",
                       "--node-delete-delay-after-taint=200ms"};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return programs_.emplace_back(NODETIDE_PROGRAM, arguments,
                                  plane().folder() / fmt::format("{}-{}.log", namespace_name_, programs_.size()),
                                  environment);
  }

  Process& start(Words flags = {}, const Words& environment = {}) {
    flags.insert(flags.begin(), kubeconfig_of(User::Autoscaler));
    return launch(flags, environment);
  }

  // Pods that ask for 3 of a node's 4 cpu, unless `cpu` says otherwise.
  void run_pods(int count, const std::string& cpu = "3", const std::string& name = "web") {
    const std::string collection = "/apis/apps/v1/namespaces/" + namespace_name_ + "/replicasets";
    if (plane().find(collection + "/" + name)) {
      plane().merge(collection + "/" + name, {{"spec", {{"replicas", count}}}});
      return;
    }
    const Json labels = {{"app", name}};
    plane().create(collection, {{"metadata", {{"name", name}}},
                                {"spec",
                                 {{"replicas", count},
                                  {"selector", {{"matchLabels", labels}}},
                                  {"template", {{"metadata", {{"labels", labels}}}, {"spec", pod_spec(cpu)}}}}}});
  }

  static Json pod_spec(const std::string& cpu) {
    const Json container = {{"name", "main"}, {"image", "none"}, {"resources", {{"requests", {{"cpu", cpu}}}}}};
    return {{"containers", Json::array({container})}};
  }

  // A pod with no controller, which keeps its node from being drained.
  void anchor(const std::string& node) {
    Json spec = pod_spec("100m");
    spec["nodeName"] = node;
    plane().create("/api/v1/namespaces/" + namespace_name_ + "/pods",
                   {{"metadata", {{"name", "anchor"}}}, {"spec", spec}});
  }

  // The oldest first.
  static Words nodes() {
    Words names;
    for (const Json& node : plane().items("/api/v1/nodes")) names.push_back(object_name(node));
    return names;
  }

  static bool is_being_removed(const std::string& node) {
    return dump_json(plane().get("/api/v1/nodes/" + node).at("spec")).find(deletion_taint_key) != std::string::npos;
  }

  [[nodiscard]] Words hosts() const {
    Words names;
    for (const Json& pod :
         plane().items("/api/v1/namespaces/" + namespace_name_ + "/pods?fieldSelector=status.phase=Running")) {
      names.push_back(pod.at("spec").at("nodeName").get<std::string>());
    }
    return names;
  }

  [[nodiscard]] static bool has_nodes(std::size_t count) {
    return eventually([&] { return nodes().size() == count; });
  }
  [[nodiscard]] bool runs(std::size_t count) const {
    return eventually([&] { return hosts().size() == count; });
  }
  [[nodiscard]] static bool logs(const Process& program, std::string_view text) {
    return eventually([&] { return program.output().find(text) != std::string::npos; });
  }

  // This test's writes that mention the text, such as a path.
  [[nodiscard]] Words writes(std::string_view text) const {
    Words all = plane().writes_by(User::Autoscaler);
    all.erase(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(earlier_writes_));
    std::erase_if(all, [&](const std::string& write) { return write.find(text) == std::string::npos; });
    return all;
  }

  void grows_from_zero_and_returns() {
    run_pods(2);
    ASSERT_TRUE(runs(2));
    EXPECT_EQ(replicas(), 2);
    run_pods(0);
    ASSERT_TRUE(has_nodes(0));
    EXPECT_EQ(replicas(), 0);
    EXPECT_EQ(writes(" 403"), Words{});
  }

  // Left to itself, the stand-in would delete the oldest machine.
  void removes_the_idle_machine_and_no_other(const std::string& kind) {
    add_group({.kind = kind, .size = 2});
    ASSERT_TRUE(has_nodes(2));
    const std::string oldest = nodes().front();
    anchor(oldest);
    start();
    ASSERT_TRUE(has_nodes(1));
    EXPECT_EQ(nodes(), Words{oldest});
    run_pods(2);
    ASSERT_TRUE(runs(3));
    EXPECT_EQ(replicas(), 2);
    EXPECT_EQ(writes(" 403"), Words{});
  }

  std::size_t earlier_writes_ = 0;
  std::list<Process> programs_;
};

}  // namespace nodetide::test
