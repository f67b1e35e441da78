// The chart and the image, on a real API server.

#include <fmt/core.h>
#include <unistd.h>

#include "support/text/file.hpp"
#include "test/end_to_end/cluster.hpp"
#include "test/support/control_plane/tooling.hpp"

namespace nodetide::test {
namespace {

class Installed : public ClusterTest {
 protected:
  void TearDown() override {
    if (program_ && HasFailure()) fmt::print("nodetide's log:\n{}\n", program_->output());
    program_.reset();
    ClusterTest::TearDown();
  }

  // Installs the chart as a release named like the test's namespace, and returns the pod that it would run.
  Json install_chart() {
    write_text(workshop_.path("values.yaml"), fmt::format(R"(
fullnameOverride: {}
expanderPriorities: {{10: [".*"]}}
dashboard: {{enabled: true}}
rbac: {{infrastructureTemplates: [{{resources: [blueprints]}}]}}
extraArgs: {{address: "127.0.0.1:{}", expander: priority, scale-down-unneeded-time: 1s,
             scale-down-delay-after-add: 1s, node-delete-delay-after-taint: 200ms}}
)",
                                                          namespace_name_, free_port()));
    const std::string chart = NODETIDE_SOURCE_DIR "/deploy/helm/nodetide";
    workshop_.run({"helm", "install", namespace_name_, chart, "--namespace=" + namespace_name_, "--values=values.yaml",
                   "--kubeconfig=" + plane().kubeconfig(User::Admin)});
    return plane()
        .get(fmt::format("/apis/apps/v1/namespaces/{0}/deployments/{0}", namespace_name_))
        .at("spec")
        .at("template");
  }

  // Lays out the chart's service account as the kubelet would.
  void mount_service_account(const std::filesystem::path& mount) {
    const Json token = plane().create(fmt::format("/api/v1/namespaces/{0}/serviceaccounts/{0}/token", namespace_name_),
                                      {{"spec", Json::object()}});
    write_text(mount / "token", token.at("status").at("token").get<std::string>());
    write_text(mount / "ca.crt", read_file(plane().folder() / "apiserver.crt"));
    write_text(mount / "namespace", namespace_name_);
  }

  void start(const std::filesystem::path& program, std::vector<std::string> arguments, const Json& pod,
             std::vector<std::string> environment = {}) {
    for (const Json& flag : pod.at("spec").at("containers").at(0).at("args")) arguments.push_back(flag);
    environment.emplace_back("KUBERNETES_SERVICE_HOST=127.0.0.1");
    environment.push_back(fmt::format("KUBERNETES_SERVICE_PORT={}", plane().port()));
    program_.emplace(program, arguments, workshop_.path("nodetide.log"), environment);
  }

  void does_the_main_job() {
    stand_ins_.emplace(plane(), namespace_name_);
    add_group({.by_template = true});
    const std::string pod = "/api/v1/namespaces/" + namespace_name_ + "/pods/web";
    plane().create("/api/v1/namespaces/" + namespace_name_ + "/pods",
                   parse_json(R"({"metadata": {"name": "web"}, "spec":
        {"containers": [{"name": "main", "image": "none", "resources": {"requests": {"cpu": "3"}}}]}})"));
    ASSERT_TRUE(eventually([&] { return plane().get(pod).at("status").at("phase") == "Running"; }));
    EXPECT_EQ(replicas(), 1);
    plane().remove(pod);
    ASSERT_TRUE(eventually([&] { return plane().items("/api/v1/nodes").empty(); }));
    EXPECT_EQ(replicas(), 0);
  }

  bool may(const char* verb, const char* group, const char* resource, const char* subresource = "") {
    const Json call = {{"verb", verb}, {"group", group}, {"resource", resource}, {"subresource", subresource}};
    const Json question = {{"user", fmt::format("system:serviceaccount:{0}:{0}", namespace_name_)},
                           {"resourceAttributes", call}};
    const Json answer = plane().create("/apis/authorization.k8s.io/v1/subjectaccessreviews", {{"spec", question}});
    return answer.at("status").at("allowed").get<bool>();
  }

  ScratchFolder workshop_;
  std::optional<Process> program_;
};

TEST_F(Installed, TheChartsRoleIsEnough) {
  NODETIDE_REQUIRE_PROGRAM("helm");
  const Json pod = install_chart();
  mount_service_account(workshop_.path("account"));
  start(NODETIDE_PROGRAM, {}, pod, {"NODETIDE_SERVICE_ACCOUNT_DIR=" + workshop_.path("account")});
  does_the_main_job();
  // The calls of a drain and of other kinds of group, which that job does not make.
  EXPECT_TRUE(may("create", "", "pods", "eviction"));
  EXPECT_TRUE(may("update", "cluster.x-k8s.io", "machinesets"));
  EXPECT_TRUE(may("patch", "cluster.x-k8s.io", "machinepools", "scale"));
  EXPECT_FALSE(may("get", "", "secrets"));
  EXPECT_FALSE(may("delete", "", "nodes"));

  const std::string here = "/namespaces/" + namespace_name_;
  EXPECT_TRUE(plane().find("/apis/coordination.k8s.io/v1" + here + "/leases/cluster-autoscaler").has_value());
  EXPECT_TRUE(
      eventually([&] { return plane().find("/api/v1" + here + "/configmaps/cluster-autoscaler-status").has_value(); }));
  EXPECT_TRUE(eventually(
      [&] { return !plane().items("/api/v1" + here + "/events?fieldSelector=reason=TriggeredScaleUp").empty(); }));
  EXPECT_EQ(program_ ? program_->output().find("forbidden") : 0, std::string::npos);
}

TEST_F(Installed, TheChartsPodMeetsTheRestrictedStandard) {
  NODETIDE_REQUIRE_PROGRAM("helm");
  plane().merge("/api/v1/namespaces/" + namespace_name_,
                {{"metadata", {{"labels", {{"pod-security.kubernetes.io/enforce", "restricted"}}}}}});
  Json pod = install_chart();
  pod["metadata"]["name"] = "replica";
  const std::string pods = "/api/v1/namespaces/" + namespace_name_ + "/pods?dryRun=All";
  EXPECT_NO_THROW(plane().create(pods, pod));
  pod["spec"].erase("securityContext");
  EXPECT_THROW(plane().create(pods, pod), CallError);
}

TEST_F(Installed, TheImageNeedsNothingFromThisMachine) {
  NODETIDE_REQUIRE_PROGRAM("helm");
  NODETIDE_REQUIRE_PROGRAM("umoci");
  NODETIDE_REQUIRE_PROGRAM("unshare");
  workshop_.run({NODETIDE_SOURCE_DIR "/tools/image", NODETIDE_PROGRAM, "image.tar"});
  workshop_.run({"tar", "--extract", "--file=image.tar", "--one-top-level"});
  const std::string tag{trim(workshop_.output_of({"umoci", "list", "--layout=image"}))};
  workshop_.run({"umoci", "unpack", "--rootless", "--image=image:" + tag, "bundle"});
  const std::string root = workshop_.path("bundle/rootfs");
  EXPECT_TRUE(read_file(root + "/etc/ssl/certs/ca-certificates.crt").starts_with("-----BEGIN CERTIFICATE"));
  EXPECT_TRUE(read_file(root + "/usr/share/zoneinfo/Europe/Berlin").starts_with("TZif"));

  const Json pod = install_chart();
  mount_service_account(root + "/var/run/secrets/kubernetes.io/serviceaccount");
  // Started as upstream's chart starts it, and as the image's user where we may become that.
  const std::string user = geteuid() == 0 ? "--setuid=65532" : "--map-root-user";
  start(find_program("unshare").value_or(""), {user, "--root=" + root, "./cluster-autoscaler"}, pod);
  does_the_main_job();
}

}  // namespace
}  // namespace nodetide::test
