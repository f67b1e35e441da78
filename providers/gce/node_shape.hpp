#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "messages/model/group.hpp"
#include "providers/gce/kube_env.hpp"

namespace nodetide::gce {

// A cluster as templates name it. Either part may be empty.
struct ClusterName {
  std::string name;
  std::string location;

  [[nodiscard]] std::string text() const { return location.empty() ? name : location + "/" + name; }
  auto operator<=>(const ClusterName&) const = default;
};

struct InstanceTemplate {
  // Below the endpoint.
  std::string path;
  std::string machine_type;
  // The template's Compute Engine labels, not those of its nodes.
  Labels labels;
  ClusterName cluster;
  KubeEnv env;
  std::int64_t boot_disk_gib = 0;
  int local_ssds = 0;
  int gpus = 0;
  // Spot instances are among these.
  bool preemptible = false;

  // Empty unless it is GKE's.
  [[nodiscard]] std::string node_pool() const {
    const std::string* name = env.labels.find("cloud.google.com/gke-nodepool");
    return name != nullptr ? *name : "";
  }
};

struct MachineType {
  int cpus = 0;
  std::int64_t memory_mib = 0;
  // Those that are built in.
  int gpus = 0;
  // As Kubernetes spells it, or empty.
  std::string architecture;

  // The shape that a name such as n2-custom-4-8192 spells out.
  static std::optional<MachineType> custom(std::string_view name);
};

// The resources are what pods can use on a new node. Without a machine type, only the declared ones are there.
DeclaredNode declare_node(const InstanceTemplate& from, const std::optional<MachineType>& type,
                          const std::string& zone);

}  // namespace nodetide::gce
