#include "tools/nodetide/what_if/asked_room.hpp"

namespace nodetide::what_if {

AskedRoom::AskedRoom(simulated::World& world, const simulated::Objects& recorded, CapacitySettings settings)
    : world_(world), recorded_(recorded), settings_(std::move(settings)) {
  for (const Shared<Pod>& pod : recorded.list<Pod>(Source::Pods)) recover_templates(*pod);
}

bool AskedRoom::follow(const simulated::Change& change) {
  if (const auto* pod = change.is<Pod>()) {
    const auto* old = change.was<Pod>();
    if (old == nullptr || old->own_claims != pod->own_claims) recover_templates(*pod);
    return false;
  }
  const auto* old_claim = change.was<DeviceClaim>();
  const auto* buffer = change.is<CapacityBuffer>();
  const auto* request = change.is<ProvisioningRequest>();
  if (const auto* claim = change.is<DeviceClaim>()) {
    follow_claim(*claim);
  } else if (const auto* quota = change.is<CapacityQuota>()) {
    put_with_own_status(change.source, *quota);
  } else if (buffer != nullptr && settings_.buffer_controller) {
    put_with_own_status(change.source, *buffer);
  } else if (request != nullptr && answers(*request)) {
    put_with_own_status(change.source, *request);
  } else {
    // Here a pod may outlast the real one, and its replacement may need the template.
    return (old_claim != nullptr && !old_claim->owner.empty()) ||
           (change.source == Source::DeviceClaimTemplates && !change.after);
  }
  return true;
}

// Most recordings lack the templates, but each generated claim is a copy of one.
void AskedRoom::recover_templates(const Pod& pod) {
  const std::string& namespace_name = pod.shape->namespace_name;
  for (const DeviceClaimUse& use : pod.shape->device_claims) {
    const ObjectName id{namespace_name, use.claim_template};
    const std::string* name = pod.own_claims.find(use.name);
    if (name == nullptr || recorded_.all(Source::DeviceClaimTemplates).contains(id)) continue;
    if (const auto claim = recorded_.find<DeviceClaim>(Source::DeviceClaims, {namespace_name, *name}))
      world_.objects.put(Source::DeviceClaimTemplates, id, share(DeviceClaimTemplate{id, claim->spec, claim->problem}));
  }
}

void AskedRoom::follow_claim(const DeviceClaim& recorded) {
  if (!recorded.owner.empty()) {
    if (const Shared<Pod> pod = recorded_.pod({recorded.id.namespace_name, recorded.owner})) recover_templates(*pod);
    return;
  }
  DeviceClaim claim = recorded;
  const Shared<DeviceClaim> here = world_.objects.find<DeviceClaim>(Source::DeviceClaims, claim.id);
  if (!claim.pinned) claim.allocation = here ? here->allocation : Shared<DeviceAllocation>();
  world_.objects.put(Source::DeviceClaims, recorded.id, share(std::move(claim)));
}

template <class T>
void AskedRoom::put_with_own_status(Source source, T object) {
  const ObjectName id = object.id;
  const Shared<T> found = world_.objects.find<T>(source, id);
  const T here = found && found->uid == object.uid ? *found : T();
  object.conditions = here.conditions;
  if constexpr (std::is_same_v<T, CapacityBuffer>) object.status = here.status;
  if constexpr (std::is_same_v<T, CapacityQuota>) object.used = here.used;
  world_.objects.put(source, id, share(std::move(object)));
}

// Any other request keeps the answers that it really got.
bool AskedRoom::answers(const ProvisioningRequest& request) const {
  if (!settings_.requests || request.request_class == RequestClass::Other) return false;
  return request.request_class == RequestClass::Atomic ? settings_.processor_instance.empty()
                                                       : request.processor_instance == settings_.processor_instance;
}

}  // namespace nodetide::what_if
