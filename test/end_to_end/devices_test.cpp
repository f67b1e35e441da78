// No device driver runs, so the test plays its part.

#include "test/end_to_end/program.hpp"

namespace nodetide::test {
namespace {

class Devices : public Program {
 protected:
  static std::string path(const std::string& rest) { return "/apis/resource.k8s.io/v1/" + rest; }

  void TearDown() override {
    Program::TearDown();
    if (namespace_name_.empty()) return;
    for (const char* plural : {"resourceslices", "deviceclasses"}) plane().remove(path(plural));
  }
};

TEST_F(Devices, APodWithAClaimGetsOneNodeFromZero) {
  add_group({.name = "plain"});
  add_group({.name = "gpus", .patch = parse_json(R"({"metadata": {"annotations": {
      "capacity.cluster-autoscaler.kubernetes.io/dra-driver": "gpu.example.com",
      "capacity.cluster-autoscaler.kubernetes.io/gpu-count": "1"}}})")});
  plane().create(path("deviceclasses"), parse_json(R"({"metadata": {"name": "gpu"}, "spec": {"selectors": [
      {"cel": {"expression": "device.attributes['gpu.example.com'].type == 'gpu'"}}]}})"));
  plane().create(path("namespaces/" + namespace_name_ + "/resourceclaims"), parse_json(R"({"metadata": {"name": "one"},
      "spec": {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu"}}]}}})"));
  Json spec = pod_spec("1");
  spec["resourceClaims"] = parse_json(R"([{"name": "gpu", "resourceClaimName": "one"}])");
  plane().create("/api/v1/namespaces/" + namespace_name_ + "/pods",
                 {{"metadata", {{"name", "train"}}}, {"spec", spec}});

  start({"--scale-down-enabled=false"});
  ASSERT_TRUE(has_nodes(1));
  Json slice = parse_json(R"({"metadata": {"name": "gpus"}, "spec": {"driver": "gpu.example.com",
      "pool": {"name": "gpus", "generation": 1, "resourceSliceCount": 1},
      "devices": [{"name": "a", "attributes": {"type": {"string": "gpu"}}}]}})");
  slice["spec"]["nodeName"] = nodes().front();
  plane().create(path("resourceslices"), slice);
  ASSERT_TRUE(runs(1));
  EXPECT_EQ(replicas(), 1);
  EXPECT_EQ(writes("/scale").size(), 1U);
  EXPECT_EQ(writes(" 403"), Words{});
}

}  // namespace
}  // namespace nodetide::test
