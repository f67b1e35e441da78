#include <array>

#include "providers/kubernetes/kinds.hpp"
#include "providers/kubernetes/pod_draft.hpp"

namespace nodetide::kubernetes {
namespace {

Namespace read_namespace(OnDemandJson root, Metadata& metadata) {
  read_object(root, metadata, {});
  // The API server adds this label; a manifest need not have it.
  metadata.labels["kubernetes.io/metadata.name"] = metadata.name;
  return {.labels = std::move(metadata.labels)};
}

DaemonSet read_daemon_set(OnDemandJson root, Metadata& metadata) {
  PodDraft pod;
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    if (key == "template") pod.read(value);
  };
  read_object(root, metadata, {.spec = spec});
  const ObjectName id = metadata.id();
  return {.shape = seal(pod.finish_template(id.namespace_name, {OwnerKind::DaemonSet, id.name})),
          .pinned = pod.names_node()};
}

template <OwnerKind kind>
Controller read_controller(OnDemandJson root, Metadata& metadata) {
  Controller controller{.kind = kind};
  if (kind == OwnerKind::ReplicaSet || kind == OwnerKind::ReplicationController) controller.replicas = 1;
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    if (key == "replicas" && controller.replicas) controller.replicas = value.integer32();
    if (key == "replicas" && kind == OwnerKind::StatefulSet) controller.ordinals = value.integer32();
  };
  read_object(root, metadata, {.spec = spec});
  if (metadata.controller.kind == "Deployment" && metadata.controller.api_version.starts_with("apps/"))
    controller.deployment = metadata.controller.name;
  return controller;
}

DisruptionBudget read_budget(OnDemandJson root, Metadata& metadata) {
  DisruptionBudget budget;
  std::int64_t observed = 0;
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    if (key == "selector") budget.selector = read_label_selector(value);
    // The API asks clients to take a policy that they do not know as the stricter one.
    if (key == "unhealthyPodEvictionPolicy") budget.always_evict_unready = value.text() == "AlwaysAllow";
  };
  const auto status = [&](std::string_view key, OnDemandJson value) {
    if (key == "observedGeneration") observed = value.integer();
    if (key == "disruptionsAllowed") budget.allowed = value.integer32();
    if (key == "currentHealthy") budget.healthy = value.integer32();
    if (key == "desiredHealthy") budget.desired = value.integer32();
    if (key == "expectedPods") budget.expected = value.integer32();
  };
  read_object(root, metadata, {.spec = spec, .status = status});
  if (observed < metadata.generation || budget.allowed < 0) budget.allowed = 0;
  return budget;
}

}  // namespace

std::span<const KindReader> workload_readers() {
  static constexpr std::array readers{
      kind_reader<Source::Namespaces, read_namespace>,
      kind_reader<Source::DaemonSets, read_daemon_set>,
      kind_reader<Source::ReplicaSets, read_controller<OwnerKind::ReplicaSet>>,
      kind_reader<Source::ReplicationControllers, read_controller<OwnerKind::ReplicationController>>,
      kind_reader<Source::StatefulSets, read_controller<OwnerKind::StatefulSet>>,
      kind_reader<Source::Jobs, read_controller<OwnerKind::Job>>,
      kind_reader<Source::Budgets, read_budget>,
      kind_reader<Source::Deployments, read_deployment>,
  };
  return readers;
}

}  // namespace nodetide::kubernetes
