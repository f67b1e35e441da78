// The program against the real control plane and moto, which stands in for AWS.

#include "providers/aws/wire.hpp"
#include "support/clock.hpp"
#include "support/environment.hpp"
#include "test/end_to_end/program.hpp"
#include "test/support/control_plane/tooling.hpp"

namespace nodetide::test {
namespace {

class OnAws : public Program {
 protected:
  static constexpr const char* enabled_tag = "k8s.io/cluster-autoscaler/enabled";
  static constexpr const char* dongle = "example.com/dongle";

  void SetUp() override {
    NODETIDE_REQUIRE_PROGRAM("moto_server");
    Program::SetUp();
    if (namespace_name_.empty()) return;
    moto_.emplace(
        find_program("moto_server").value_or(""), Words{"--host=127.0.0.1", fmt::format("--port={}", port_)},
        plane().folder() / (namespace_name_ + "-moto.log"),
        Words{"PATH=" + environment_variable("PATH"), "HOME=" + plane().folder().string(),
              "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=" + url_, "MOTO_EC2_LOAD_DEFAULT_AMIS=false"});
    ASSERT_TRUE(logs(*moto_, "Running on")) << moto_->output();
    call("ec2", "CreateLaunchTemplate",
         {{"LaunchTemplateName", "pool"},
          {"LaunchTemplateData.InstanceType", "m5.xlarge"},
          {"LaunchTemplateData.ImageId", "ami-12345678"}});
    call("autoscaling", "CreateAutoScalingGroup",
         {{"AutoScalingGroupName", "pool"},
          {"MinSize", "0"},
          {"MaxSize", "5"},
          {"DesiredCapacity", "0"},
          {"LaunchTemplate.LaunchTemplateName", "pool"},
          {"LaunchTemplate.Version", "$Latest"},
          {"AvailabilityZones.member.1", "us-east-1a"}});
    tag("CreateOrUpdateTags", enabled_tag, "true");
    tag("CreateOrUpdateTags", std::string("k8s.io/cluster-autoscaler/node-template/resources/") + dongle, "1");
  }

  Document call(const std::string& service, const std::string& action, const http::Query& parameters) {
    const aws::Endpoint endpoint{url_, "us-east-1", service};
    http::Request request =
        aws::query_request(endpoint, action, service == "ec2" ? "2016-11-15" : "2011-01-01", parameters);
    request.timeout = 2min;
    aws::sign(request, {"test", "test"}, endpoint, std::chrono::system_clock::now());
    const http::Reply reply = client_.send({}, request);
    if (!reply.ok()) throw aws::error_of(reply, action);
    return aws::query_result(reply, action);
  }

  void tag(const std::string& action, const std::string& key, const std::string& value) {
    call("autoscaling", action,
         {{"Tags.member.1.ResourceId", "pool"},
          {"Tags.member.1.ResourceType", "auto-scaling-group"},
          {"Tags.member.1.Key", key},
          {"Tags.member.1.Value", value},
          {"Tags.member.1.PropagateAtLaunch", "false"}});
  }

  // Does what kubelets and the cloud controller would, and returns the number of instances.
  std::size_t join_instances() {
    const Document group = call("autoscaling", "DescribeAutoScalingGroups", {})["AutoScalingGroups"]["member"];
    Words departed = nodes();
    for (const Document& instance : group["Instances"].children) {
      const std::string& id = instance["InstanceId"].text;
      if (std::erase(departed, id) > 0) continue;
      plane().create("/api/v1/nodes", ready_node(id, "aws:///us-east-1a/" + id, {{dongle, "1"}}));
    }
    for (const std::string& node : departed) plane().remove("/api/v1/nodes/" + node);
    return group["Instances"].children.size();
  }

  bool has_instances(std::size_t count) {
    return eventually([&] { return !pause_for(200ms, {}) || join_instances() == count; });
  }

  Process& start_on_aws(const std::string& flag) {
    return start({"--cloud-provider=aws", std::string("--node-group-auto-discovery=asg:tag=") + enabled_tag,
                  "--scan-interval=1s", flag},
                 {"AWS_REGION=us-east-1", "AWS_ENDPOINT_URL=" + url_, "AWS_EC2_METADATA_DISABLED=true",
                  "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test"});
  }

  const int port_ = free_port();
  const std::string url_ = fmt::format("http://127.0.0.1:{}", port_);
  http::Client client_;
  std::optional<Process> moto_;
};

// One story, since moto is slow to start.
TEST_F(OnAws, GrowsFromZeroForAnExtendedResourceAndReturnsOnlyWhileTagged) {
  Process& program = start_on_aws("--node-delete-delay-after-taint=4s");
  Json spec = pod_spec("100m");
  spec["containers"][0]["resources"]["limits"][dongle] = "1";
  const std::string pods = "/api/v1/namespaces/" + namespace_name_ + "/pods";
  for (const char* name : {"one", "two"}) plane().create(pods, {{"metadata", {{"name", name}}}, {"spec", spec}});
  ASSERT_TRUE(has_instances(2));
  ASSERT_TRUE(runs(2));
  const Words both = nodes();
  const std::string idle = plane().get(pods + "/two").at("spec").at("nodeName").get<std::string>();

  plane().remove(pods + "/two");
  ASSERT_TRUE(eventually([&] { return is_being_removed(idle); }));
  tag("DeleteTags", enabled_tag, "true");
  ASSERT_TRUE(eventually([&] { return plane().get("/api/v1/nodes/" + idle).at("spec").size() == 1; }));
  EXPECT_TRUE(logs(program, "no longer matches discovery"));
  EXPECT_EQ(join_instances(), 2U);
  EXPECT_EQ(nodes(), both);

  tag("CreateOrUpdateTags", enabled_tag, "true");
  ASSERT_TRUE(has_instances(1));
  EXPECT_EQ(nodes(), hosts());
  plane().remove(pods + "/one");
  ASSERT_TRUE(has_instances(0));
  EXPECT_EQ(call("autoscaling", "DescribeAutoScalingGroups", {})["AutoScalingGroups"]["member"]["DesiredCapacity"].text,
            "0");
}

}  // namespace
}  // namespace nodetide::test
