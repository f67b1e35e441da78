#include "actors/cluster/cluster_cache.hpp"
#include "messages/codec/digest.hpp"

// Joins pods with the device claims and the ProvisioningRequests that they name. Either may be seen first.
namespace nodetide {

Shared<Pod> ClusterCache::with_claim_specs(const Shared<Pod>& pod) {
  if (pod->own_claims.empty() || pod->shape->device_claims.empty()) return pod;
  PodShape shape = *pod->shape;
  for (DeviceClaimUse& use : shape.device_claims) {
    const std::string* name = pod->own_claims.find(use.name);
    const DeviceClaim* claim =
        name != nullptr ? snapshot.cluster.device_ledger().claim({shape.namespace_name, *name}) : nullptr;
    if (claim == nullptr) continue;
    use.spec = claim->spec;
    if (claim->problem)
      shape.unsupported = Impediment("its claim " + use.name + " has a fault: " + claim->problem.why());
  }
  if (shape == *pod->shape) return pod;
  if (completed) shape.digest = completed->digest;
  if (!completed || shape != *completed) completed = seal(std::move(shape));
  Pod whole = *pod;
  whole.shape = completed;
  return share(std::move(whole));
}

void ClusterCache::put_device_claim(const Shared<DeviceClaim>& claim, const Settings& settings, Time now) {
  snapshot.cluster.put(claim);
  const ObjectName owner{claim->id.namespace_name, claim->owner};
  Shared<Pod> pod;
  if (const UnboundPod* unbound = snapshot.unbound.find(owner)) pod = unbound->pod;
  if (const auto found = bound.find(owner); found != bound.end()) pod = *found;
  if (!pod) return;
  if (changed_nodes && !pod->node.empty()) changed_nodes->insert(pod->node);
  const Shared<Pod> whole = with_claim_specs(pod);
  if (whole.get() == pod.get()) return;
  put_pod(whole, settings, now);
  if (pending.contains(owner)) ++snapshot.revisions.demand;
}

void ClusterCache::set_slice(const std::string& name, const Shared<DeviceSlice>& slice) {
  for (const NodeName& node : snapshot.cluster.set_slice(name, slice)) touch_owner(node);
}

void ClusterCache::count_consumer(const Pod& pod, int change) {
  const PodShape& shape = *pod.shape;
  if (shape.request.empty() || pod.deleted) return;
  const std::pair key(ObjectName{shape.namespace_name, shape.request}, digest_of(shape.requests));
  Consumers& consumers = snapshot.capacity.consumers[key];
  (pod.node.empty() ? consumers.unbound : consumers.bound) += change;
  if (consumers == Consumers{}) snapshot.capacity.consumers.erase(key);
  ++snapshot.revisions.load;
}

}  // namespace nodetide
