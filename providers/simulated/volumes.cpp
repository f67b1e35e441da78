#include "providers/simulated/volumes.hpp"

#include <algorithm>

namespace nodetide::simulated {
namespace {

void join_up(Objects& objects, Claim claim, Volume volume) {
  volume.available = false;
  volume.claim = claim.id;
  volume.claim_uid = claim.uid;
  claim.volume = volume.id.name;
  claim.bound = true;
  claim.selected_node = {};
  objects.put(Source::Volumes, volume.id, share(volume));
  objects.put(Source::Claims, claim.id, share(claim));
}

}  // namespace

void provision(Objects& objects, Claim claim, const std::string* zone) {
  Volume volume{.id = {"", "pvc-" + objects.new_uid().value},
                .storage_class = claim.storage_class,
                .access_modes = claim.access_modes,
                .bytes = claim.bytes,
                .block = claim.block};
  volume.handle = volume.id.name;
  if (const auto storage_class = objects.find<StorageClass>(Source::StorageClasses, {"", claim.storage_class}))
    volume.driver = storage_class->provisioner;
  if (zone != nullptr) {
    const Requirement in_zone{std::string(zone_label), Operator::In, {*zone}};
    volume.node_affinity = NodeSelector{{NodeSelectorTerm{.labels = {in_zone}}}};
  }
  join_up(objects, std::move(claim), std::move(volume));
}

void bind_claims(Objects& objects, const StorageIndex& planned, const PodShape& shape, const Node& node) {
  for (const ClaimUse& use : shape.claims) {
    const Shared<Claim> claim = objects.find<Claim>(Source::Claims, {shape.namespace_name, use.name});
    if (!claim || claim->bound) continue;
    const std::vector<const Volume*> reserved = planned.volumes_reserved_for(claim->id);
    const auto chosen = std::ranges::find(reserved, claim->uid, &Volume::claim_uid);
    if (chosen != reserved.end()) {
      join_up(objects, *claim, **chosen);
    } else {
      // A volume that several nodes write to is a file system that spans zones.
      const bool spans_zones = std::ranges::count(claim->access_modes, "ReadWriteMany") > 0;
      provision(objects, *claim, spans_zones ? nullptr : node.labels.find(zone_label));
    }
  }
}

}  // namespace nodetide::simulated
