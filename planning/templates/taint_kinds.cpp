#include "planning/templates/taint_kinds.hpp"

#include <algorithm>
#include <array>

namespace nodetide {

TaintKind classify(const Taint& taint, const NodeSettings& settings, const DeclaredNode& declared) {
  constexpr auto transient = std::to_array<std::string_view>(
      {deletion_taint_key, candidate_taint_key, "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable",
       "node.kubernetes.io/unschedulable", "node.kubernetes.io/memory-pressure", "node.kubernetes.io/disk-pressure",
       "node.kubernetes.io/network-unavailable", "node.kubernetes.io/pid-pressure", "node.kubernetes.io/out-of-service",
       "node.cloudprovider.kubernetes.io/shutdown", "cloud.google.com/impending-node-termination",
       "NodeWithImpairedVolumes", "node.cluster.x-k8s.io/outdated-revision"});
  const std::string& key = taint.key;
  const auto listed = [&](const auto& keys) { return std::ranges::find(keys, key) != keys.end(); };
  const auto is_prefix = [&](std::string_view prefix) { return key.starts_with(prefix); };

  if (listed(settings.startup_taints) || listed(declared.startup_taints) ||
      key == "node.cloudprovider.kubernetes.io/uninitialized" ||
      is_prefix("startup-taint.cluster-autoscaler.kubernetes.io/") ||
      is_prefix("ignore-taint.cluster-autoscaler.kubernetes.io/") ||
      std::ranges::any_of(settings.startup_taint_prefixes, is_prefix)) {
    return TaintKind::Startup;
  }
  if (listed(settings.status_taints) || is_prefix("status-taint.cluster-autoscaler.kubernetes.io/")) {
    return TaintKind::Status;
  }
  return listed(transient) ? TaintKind::Transient : TaintKind::Ordinary;
}

}  // namespace nodetide
