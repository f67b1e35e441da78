#include "planning/probes.hpp"

#include <algorithm>

namespace nodetide {

bool asks_for_storage(const PodShape& shape) { return shape.requests.storage_bytes > 0 || !shape.claims.empty(); }

bool guesses_local_volume(const Outlook& outlook, const GroupView& view, const PodShape& shape) {
  return outlook.needs_probe(view, shape) && std::ranges::any_of(shape.claims, [&](const ClaimUse& use) {
           const StorageIndex& storage = outlook.cluster.storage();
           const Claim* claim = storage.claim({shape.space, use.name});
           return claim != nullptr && is_local(storage, *claim) &&
                  is_expected_on(outlook.blueprint(view)->node, *claim);
         });
}

void place_on_probe(Outlook& outlook, Demand& demand, const GroupId& group, Host::Kind kind, const OnPlaced& placed) {
  if (demand.waiting().empty()) return;
  Packer packer(outlook.cluster, demand.waiting(), placed, demand.work);
  for (Host& host : outlook.hosts) {
    if (host.kind == kind && host.group == group) packer.fill(host);
    if (packer.placed() > 0) break;
  }
  demand.placed += packer.placed();
}

}  // namespace nodetide
