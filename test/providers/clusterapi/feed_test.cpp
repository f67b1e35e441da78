// The feed against a scripted server, for faults that a real one does not show on demand.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>

#include "actors/watch/watch_actor.hpp"
#include "providers/clusterapi/provider.hpp"
#include "test/support/group_view.hpp"
#include "test/support/loopback/fixtures.hpp"

namespace nodetide::test {
namespace {

std::string scripted_set(std::string_view name, bool with_capacity, bool with_template) {
  constexpr std::string_view capacity = R"(, "capacity.cluster-autoscaler.kubernetes.io/cpu": "4",
                                           "capacity.cluster-autoscaler.kubernetes.io/memory": "1Gi")";
  constexpr std::string_view reference = R"("infrastructureRef": {"apiGroup": "boxes", "kind": "Box", "name": "b"})";
  return fmt::format(R"({{"metadata": {{"namespace": "n", "name": "{}", "annotations": {{
                          "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": "9000"{}}}}},
                         "spec": {{"replicas": 0, "template": {{"spec": {{{}}}}}}}}})",
                     name, with_capacity ? capacity : "", with_template ? reference : "");
}

// Serves MachineSets and Machines, and neither of the optional kinds.
class ScriptedFeed : public testing::Test {
 protected:
  Answer answer(const Received& request) {
    const std::string version = upgraded_ ? "v1beta2" : "v1beta1";
    const std::string root = "/apis/cluster.x-k8s.io/" + version;
    if (request.path.starts_with("/apis/boxes")) return {.delay = for_ever};
    if (request.path == "/apis/cluster.x-k8s.io") {
      if (!installed_) return {.status = 404};
      return {.body = fmt::format(R"({{"versions": [{{"version": "{}"}}]}})", version)};
    }
    if (request.path == root) {
      return {.body = R"({"resources": [{"kind": "Machine", "name": "machines"},
                                        {"kind": "Machine", "name": "machines/status"},
                                        {"kind": "MachineSet", "name": "machinesets"}]})"};
    }
    if (closed_ && request.path.starts_with(root + "/namespaces/n/machines")) return {.status = 403};
    if (!request.path.starts_with(root + "/")) return {.status = 404};
    const bool bystander = request.path.starts_with(root + "/namespaces/other/");
    const bool sets = request.path.ends_with("/machinesets") && !bystander;
    if (request.parameter("watch").empty()) {
      return {.body = R"({"metadata": {"resourceVersion": "1"}, "items": [)" + (sets ? sets_ : "") + "]}"};
    }
    return {.body = sets ? "" : machine_events_, .linger = bystander ? for_ever : watch_length_};
  }

  void start() {
    // Takes the server's lock, which orders the script's writes before its threads' reads.
    EXPECT_TRUE(server_.received().empty());
    provider_->start(view_);
  }
  [[nodiscard]] bool reaches(SourceState state) const {
    return eventually([&] { return view_.now().source.state == state; });
  }
  [[nodiscard]] bool was_asked_for(std::string_view text) const {
    return std::ranges::any_of(server_.received(),
                               [&](const Received& request) { return request.target.find(text) != std::string::npos; });
  }

  std::atomic<bool> installed_ = true;
  std::atomic<bool> upgraded_ = false;
  std::atomic<bool> closed_ = false;
  std::string sets_ = scripted_set("plain", true, false);
  std::string machine_events_;
  Duration watch_length_ = for_ever;

  Server server_{[this](const Received& request) { return answer(request); }};
  kubernetes::Client client_{options_for(server_)};
  GroupView view_;
  std::unique_ptr<Provider> provider_ = clusterapi::make_provider(client_, watch::actor_factory(), {});
};

TEST_F(ScriptedFeed, WaitsForClusterApiAndSkipsKindsThatAreNotServed) {
  installed_ = false;
  start();
  ASSERT_TRUE(reaches(SourceState::Unavailable));
  installed_ = true;
  ASSERT_TRUE(reaches(SourceState::Live));
  EXPECT_TRUE(view_.now().groups.contains("MachineSet/n/plain"));
  EXPECT_FALSE(provider_->read_group(GroupId("MachinePool/n/plain"), Freshness::Size, {}));
  EXPECT_FALSE(was_asked_for("machinepools"));
  EXPECT_FALSE(was_asked_for("machinedeployments"));
}

TEST_F(ScriptedFeed, AHangingTemplateKindHoldsUpOnlyGroupsThatNeedIt) {
  sets_ = scripted_set("annotated", true, true) + "," + scripted_set("bare", false, true);
  start();
  ASSERT_TRUE(reaches(SourceState::Live));
  EXPECT_TRUE(view_.now().groups.contains("MachineSet/n/annotated"));
  EXPECT_FALSE(view_.now().groups.contains("MachineSet/n/bare"));
  ASSERT_TRUE(eventually([&] { return view_.now().groups.contains("MachineSet/n/bare"); }));
  EXPECT_EQ(view_.now().notices.size(), 1U);
}

TEST_F(ScriptedFeed, FollowsAnUpgradeAndLosesNoGroup) {
  watch_length_ = 700ms;
  start();
  ASSERT_TRUE(reaches(SourceState::Live));
  upgraded_ = true;
  // The old version's 404 must not read as "there is no such group".
  EXPECT_THROW(provider_->read_group(GroupId("MachineSet/n/plain"), Freshness::Size, {}), CallError);
  ASSERT_TRUE(eventually([&] { return was_asked_for("/v1beta2/machinesets"); }));
  ASSERT_TRUE(reaches(SourceState::Live));
  EXPECT_EQ(view_.now().groups.size(), 1U);
  EXPECT_EQ(view_.now().departures, 0);
}

TEST_F(ScriptedFeed, AForbiddenNamespacePausesOnlyItsOwnGroups) {
  provider_ = clusterapi::make_provider(client_, watch::actor_factory(),
                                        {.auto_discovery = {"clusterapi:namespace=n", "clusterapi:namespace=other"}});
  watch_length_ = 700ms;
  closed_ = true;
  start();
  ASSERT_TRUE(reaches(SourceState::Live));
  EXPECT_TRUE(view_.now().groups.empty());
  const auto paused = [&] { return view_.now().groups.at("MachineSet/n/plain").paused.why(); };
  closed_ = false;
  ASSERT_TRUE(eventually([&] { return !view_.now().groups.empty() && paused().empty(); }));
  closed_ = true;
  EXPECT_TRUE(eventually([&] { return paused().find("allow list and watch on machine") != std::string::npos; }));
  EXPECT_TRUE(reaches(SourceState::Live));
  EXPECT_EQ(view_.now().departures, 0);
}

TEST_F(ScriptedFeed, ABurstOfMachinesCoalesces) {
  constexpr int count = 2000;
  for (int serial = 0; serial < count; ++serial) {
    machine_events_ +=
        fmt::format(R"({{"type": "ADDED", "object": {{"metadata": {{"namespace": "n", "name": "m{}", )"
                    R"("ownerReferences": [{{"kind": "MachineSet", "name": "plain", "controller": true}}])"
                    "}}}}}}\n",
                    serial);
  }
  start();
  ASSERT_TRUE(eventually([&] { return view_.now().groups["MachineSet/n/plain"].alive() == count; }));
  EXPECT_LT(view_.now().observations, count / 4);
}

}  // namespace
}  // namespace nodetide::test
