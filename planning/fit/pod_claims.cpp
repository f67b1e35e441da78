#include "planning/fit/pod_claims.hpp"

#include <fmt/core.h>

namespace nodetide::filters {
namespace {

Rejection missing_claim(const ObjectName& id, bool ephemeral) {
  return {Rule::VolumeBinding,
          ephemeral ? fmt::format(R"(waiting for ephemeral volume controller to create the persistentvolumeclaim "{}")",
                                  id.name)
                    : fmt::format(R"(persistentvolumeclaim "{}" not found)", id.name),
          fmt::format("the claim {} does not exist", id.text())};
}

std::string why_not_waiting(const Claim& claim, const StorageClass* storage_class) {
  if (!claim.volume.empty()) return "its binding to the volume " + claim.volume + " is not complete";
  if (claim.storage_class.empty()) return "it has no storage class";
  return fmt::format("its storage class {} {}", claim.storage_class,
                     storage_class == nullptr ? "does not exist" : "does not wait for a pod");
}

std::optional<Rejection> obstacle_of(const PodClaim& use) {
  const Claim& claim = use.claim;
  if (claim.unusable) {
    return Rejection{Rule::VolumeBinding,
                     fmt::format(R"(persistentvolumeclaim "{}" is being deleted or lost)", claim.id.name),
                     fmt::format("the claim {} can no longer be used", claim.id.text())};
  }
  if (claim.bound) {
    if (use.volume != nullptr) return std::nullopt;
    return Rejection{Rule::VolumeBinding, fmt::format(R"(persistentvolume "{}" not found)", claim.volume),
                     fmt::format("the claim {} is bound to a volume that does not exist", claim.id.text())};
  }
  if (claim.volume.empty() && use.storage_class != nullptr && use.storage_class->waits_for_consumer)
    return std::nullopt;
  return Rejection{
      Rule::VolumeBinding, "pod has unbound immediate PersistentVolumeClaims",
      fmt::format("the claim {} is not bound, and {}", claim.id.text(), why_not_waiting(claim, use.storage_class))};
}

// With Immediate binding the provisioner picks the new volume's topology; the old volume's is the only hint.
void renew_ephemeral(PodClaim& use) {
  if (use.storage_class != nullptr && !use.storage_class->waits_for_consumer) return;
  Claim& claim = use.claim;
  claim.uid.value += "+";
  claim.volume.clear();
  claim.bound = false;
  claim.unusable = false;
  claim.selected_node = {};
}

}  // namespace

PodClaims resolve_claims(const StorageIndex& storage, const PodShape& shape, Fit::Subject subject) {
  PodClaims claims;
  for (const ClaimUse& wanted : shape.claims) {
    const ObjectName id{shape.namespace_name, wanted.name};
    const Claim* claim = storage.claim(id);
    if (claim == nullptr) return {.obstacle = missing_claim(id, wanted.ephemeral)};
    PodClaim use{*claim, wanted.ephemeral, nullptr, storage.storage_class(claim->storage_class)};
    if (wanted.ephemeral && subject == Fit::Subject::Replacement) renew_ephemeral(use);
    if (use.claim.bound) use.volume = storage.volume(claim->volume);
    if (auto obstacle = obstacle_of(use)) return {.obstacle = std::move(obstacle)};
    claims.usable.push_back(std::move(use));
  }
  return claims;
}

}  // namespace nodetide::filters
