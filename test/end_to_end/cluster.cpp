#include "test/end_to_end/cluster.hpp"

#include <fmt/core.h>

#include "support/http/url.hpp"

namespace nodetide::test {
namespace {

// Starts the control plane for the first test that needs it, and stops it after the last test.
class SharedPlane : public testing::Environment {
 public:
  ControlPlane& get() {
    if (!plane_) {
      auto started = std::make_unique<ControlPlane>();
      started->start_scheduler();
      install_cluster_api(*started);
      plane_ = std::move(started);
    }
    return *plane_;
  }
  void TearDown() override { plane_.reset(); }

  int namespaces = 0;

 private:
  std::unique_ptr<ControlPlane> plane_;
};

// GoogleTest owns it.
SharedPlane* const shared_plane = dynamic_cast<SharedPlane*>(testing::AddGlobalTestEnvironment(new SharedPlane));

}  // namespace

ControlPlane& ClusterTest::plane() { return shared_plane->get(); }

void ClusterTest::SetUp() {
  NODETIDE_REQUIRE_CONTROL_PLANE();
  namespace_name_ = add_namespace();
}

void ClusterTest::TearDown() {
  stand_ins_.reset();
  if (namespaces_.empty()) return;
  for (const std::string& namespace_name : namespaces_) {
    for (const char* plural : {"machinedeployments", "machinesets", "machinepools", "machines"}) {
      plane().remove(capi_path(namespace_name, plural));
    }
    plane().remove("/api/v1/namespaces/" + namespace_name + "/pods");
  }
  plane().remove("/api/v1/nodes");
  plane().remove("/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status");
  plane().remove("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cluster-autoscaler");
}

std::string ClusterTest::add_namespace() {
  std::string namespace_name = fmt::format("test-{}", ++shared_plane->namespaces);
  plane().create("/api/v1/namespaces", {{"metadata", {{"name", namespace_name}}}});
  namespaces_.push_back(namespace_name);
  return namespace_name;
}

Json ClusterTest::add_group(const GroupSpec& spec) {
  const std::string namespace_name = spec.namespace_name.empty() ? namespace_name_ : spec.namespace_name;
  const std::string infrastructure = "infrastructure.cluster.x-k8s.io";
  const Json labels = {{"cluster.x-k8s.io/cluster-name", "test"}, {"group", spec.name}};
  Json annotations = {{min_size_annotation, "0"}, {max_size_annotation, "5"}};
  Json reference = {{"kind", "BoxTemplate"}, {"name", spec.name}};
  if (spec.by_template) {
    reference["apiGroup"] = infrastructure;
    plane().create(template_path(namespace_name), {{"apiVersion", infrastructure + "/v1beta1"},
                                                   {"kind", "BoxTemplate"},
                                                   {"metadata", {{"name", spec.name}}},
                                                   {"status", {{"capacity", {{"cpu", 4}, {"memory", "16Gi"}}}}}});
  } else {
    reference["apiVersion"] = infrastructure + "/v1beta1";
    annotations["capacity.cluster-autoscaler.kubernetes.io/cpu"] = "4";
    annotations["capacity.cluster-autoscaler.kubernetes.io/memory"] = "16Gi";
  }
  if (spec.kind == "MachinePool") annotations["nodetide.io/obeys-delete-machine"] = "true";
  Json object = {{"apiVersion", "cluster.x-k8s.io/v1beta1"},
                 {"kind", spec.kind},
                 {"metadata", {{"name", spec.name}, {"annotations", annotations}}},
                 {"spec",
                  {{"clusterName", "test"},
                   {"replicas", spec.size},
                   {"template", {{"metadata", {{"labels", labels}}}, {"spec", {{"infrastructureRef", reference}}}}}}}};
  if (spec.kind != "MachinePool") object["spec"]["selector"]["matchLabels"] = labels;
  object.merge_patch(spec.patch);
  const std::string collection = capi_path(namespace_name, http::lower_case(spec.kind) + "s");
  group_path_ = collection + "/" + spec.name;
  return plane().create(collection, object);
}

int ClusterTest::replicas() const { return plane().get(group_path_).at("spec").at("replicas").get<int>(); }

}  // namespace nodetide::test
