#include "planning/cluster/replicas.hpp"

#include "messages/codec/digest.hpp"

namespace nodetide {

// A Deployment names each of its ReplicaSets after itself and the hash that labels their pods.
std::string_view deployment_of(const PodShape& shape) {
  const std::string* hash = shape.labels.find(std::string_view("pod-template-hash"));
  std::string_view name = shape.owner.name;
  if (shape.owner.kind != OwnerKind::ReplicaSet || hash == nullptr || !name.ends_with(*hash)) return {};
  name.remove_suffix(hash->size());
  return name.ends_with('-') ? name.substr(0, name.size() - 1) : std::string_view();
}

std::optional<WorkloadId> workload_id(const PodShape& shape) {
  const Owner& owner = shape.owner;
  if (shape.daemon || shape.mirror || owner.kind == OwnerKind::None || owner.kind == OwnerKind::Job)
    return std::nullopt;
  const std::string_view deployment = deployment_of(shape);
  return WorkloadId(digest_of(shape.namespace_name, owner.kind, deployment.empty() ? owner.name : deployment).value);
}

void Replicas::add(const Shared<Pod>& pod) {
  const std::optional<WorkloadId> workload = workload_id(*pod->shape);
  if (!workload) return;
  if (is_serving(*pod)) {
    ++ready[*workload];
  } else {
    unready[{*workload, digest_of(pod->name)}] = pod;
  }
}

int Replicas::ready_of(WorkloadId workload) const {
  const int* count = ready.find(workload);
  return count != nullptr ? *count : 0;
}

std::vector<const Pod*> Replicas::unready_of(WorkloadId workload) const {
  std::vector<const Pod*> pods;
  for (auto at = unready.lower_bound({workload, Digest()}); at != unready.end() && at->first.first == workload; ++at)
    pods.push_back(at->second.get());
  return pods;
}

void Replicas::remove(const Pod& pod) {
  const std::optional<WorkloadId> workload = workload_id(*pod.shape);
  if (!workload) return;
  if (!is_serving(pod)) {
    unready.erase({*workload, digest_of(pod.name)});
  } else if (--ready[*workload] <= 0) {
    ready.erase(*workload);
  }
}

}  // namespace nodetide
