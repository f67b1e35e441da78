#pragma once

#include <optional>
#include <string>
#include <vector>

#include "test/end_to_end/stand_ins.hpp"

namespace nodetide::test {

inline constexpr const char* min_size_annotation = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size";
inline constexpr const char* max_size_annotation = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size";

struct GroupSpec {
  std::string name = "pool";
  std::string kind = "MachineDeployment";
  int size = 0;
  // The capacity is only in the infrastructure template, which is referred to as v1beta2 does it.
  bool by_template = false;
  // Empty for the test's own.
  std::string namespace_name;
  // A merge patch over the object.
  Json patch = Json::object();
};

// A test with a namespace of its own on the control plane that all tests share. It leaves no node or group behind.
class ClusterTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  static ControlPlane& plane();
  std::string add_namespace();
  // Returns the object as it was created. The newest group is the one that `group_path` names.
  Json add_group(const GroupSpec& spec);
  [[nodiscard]] int replicas() const;

  std::string namespace_name_;
  std::string group_path_;
  std::optional<StandIns> stand_ins_;

 private:
  std::vector<std::string> namespaces_;
};

}  // namespace nodetide::test
