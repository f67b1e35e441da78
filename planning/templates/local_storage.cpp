#include "planning/templates/local_storage.hpp"

#include <algorithm>

#include "messages/codec/digest.hpp"
#include "messages/model/sorting.hpp"

namespace nodetide {
namespace {

// Followed by a class. The label's value is the largest claim that is expected to fit.
constexpr std::string_view expected_storage_prefix = "~storage/";
// How many of a group's new nodes are inspected, and how many of its older ones.
constexpr int nodes_inspected = 3;

std::string expected_storage_label(const std::string& storage_class) {
  return std::string(expected_storage_prefix) + storage_class;
}

bool has_static_volumes(const StorageClass& storage_class) {
  return storage_class.provisioner == "kubernetes.io/no-provisioner";
}

}  // namespace

Digest LocalClaim::digest() const { return stored_digest_of(expected_storage_prefix, storage_class, bytes); }

bool is_local(const StorageIndex& storage, const Claim& claim) {
  if (!claim.volume.empty() || !claim.selected_node.empty() || claim.selector) return false;
  const StorageClass* storage_class = storage.storage_class(claim.storage_class);
  if (storage_class == nullptr || !storage_class->waits_for_consumer) return false;
  const CsiDriver* driver = storage.driver(storage_class->provisioner);
  return (has_static_volumes(*storage_class) || (driver != nullptr && driver->tracks_capacity)) &&
         storage.volumes_reserved_for(claim.id).empty();
}

std::vector<LocalClaim> local_claims(const StorageIndex& storage, const PodShape& shape) {
  std::vector<LocalClaim> claims;
  for (const ClaimUse& use : shape.claims) {
    const Claim* claim = storage.claim({shape.namespace_name, use.name});
    if (claim != nullptr && is_local(storage, *claim)) claims.push_back({claim->storage_class, claim->bytes});
  }
  return claims;
}

bool is_expected_on(const Node& node, const Claim& claim) {
  const std::string* largest = node.labels.find(expected_storage_label(claim.storage_class));
  return largest != nullptr && claim.bytes <= std::stoll(*largest);
}

void LocalStorage::want(const PodShape& shape) {
  for (const LocalClaim& claim : local_claims(storage_, shape)) wanted_[claim.storage_class].insert(claim.bytes);
}

std::int64_t LocalStorage::largest_free(const Node& node, const std::string& storage_class) const {
  std::int64_t largest = 0;
  for (const StorageCapacity* capacity : storage_.capacities(storage_class)) {
    if (capacity->nodes && capacity->nodes->matches(node.labels)) largest = std::max(largest, capacity->largest_bytes);
  }
  for (const Volume* volume : storage_.unreserved_volumes(storage_class)) {
    if (volume->available && (!volume->node_affinity || volume->node_affinity->matches({}, node.labels)))
      largest = std::max(largest, volume->bytes);
  }
  return largest;
}

std::int64_t LocalStorage::largest_claimed(const NodeState& node, const std::string& storage_class) const {
  std::int64_t largest = 0;
  for (const Shared<Pod>& pod : node.pods) {
    for (const ClaimUse& use : pod->shape->claims) {
      const Claim* claim = storage_.claim({pod->shape->namespace_name, use.name});
      if (claim == nullptr || claim->storage_class != storage_class) continue;
      // A volume that any node can reach was not brought by this one.
      const Volume* volume = storage_.volume(claim->volume);
      if (volume == nullptr || volume->node_affinity) largest = std::max(largest, claim->bytes);
    }
  }
  return largest;
}

std::vector<LocalStorage::Observation> LocalStorage::inspect(const GroupView& view,
                                                             const std::string& storage_class) const {
  std::vector<const Member*> running;
  for (const Member& member : view.members) {
    if (member.machine_state == MachineState::Running && !member.outdated && member.since >= view.definition.since)
      running.push_back(&member);
  }
  stable_sort_by(running, [](const Member* member) { return -member->since.time_since_epoch(); });
  std::vector<Observation> observations;
  int young = 0;
  int settled = 0;
  for (const Member* member : running) {
    if (++(member->young ? young : settled) > nodes_inspected) continue;
    const NodeState& node = *snapshot_.cluster.find(member->node);
    observations.push_back(
        {member, std::max(largest_free(*node.node, storage_class), largest_claimed(node, storage_class))});
  }
  return observations;
}

// Negative if no claim of the class is expected to be served.
std::int64_t LocalStorage::largest_expected(const GroupView& view, const std::string& storage_class) {
  // Storage that the template already reaches, such as a zone's, needs no guess.
  if (largest_free(view.node_template->node, storage_class) > 0) return -1;
  const std::vector<Observation> observations = inspect(view, storage_class);
  if (std::ranges::any_of(observations, [](const Observation& seen) { return !seen.member->young; }) &&
      std::ranges::all_of(observations, [](const Observation& seen) { return seen.bytes == 0; }))
    return -1;

  const GroupPolicy policy(settings_, view.group->options);
  // Somebody may have made an old node's volumes by hand.
  const bool needs_new_witness = has_static_volumes(*storage_.storage_class(storage_class));
  std::int64_t largest = -1;
  for (const std::int64_t bytes : wanted_.at(storage_class)) {
    const LocalClaim claim{storage_class, bytes};
    const auto shown = std::ranges::find_if(observations, [&](const Observation& seen) { return seen.bytes >= bytes; });
    const Member* witness = shown != observations.end() ? shown->member : nullptr;
    const ShapeBackoff* shape_backoff = snapshot_.status(view.group->id).memory.shape_backoff(claim.digest());
    // A node that has such storage overrules the backoff: the one that seemed to have none may only have been slow.
    const bool refuted = shape_backoff != nullptr && witness != nullptr &&
                         witness->since + policy.provision_time + policy.startup_time >= shape_backoff->backoff.failed;
    if (shape_backoff != nullptr && shape_backoff->backoff.active(now_) && !refuted) break;
    if (witness == nullptr || (needs_new_witness && !witness->young)) guesses_.emplace(view.group->id, claim);
    largest = bytes;
  }
  return largest;
}

Labels LocalStorage::expect(const GroupView& view) {
  Labels labels;
  for (const auto& [storage_class, sizes] : wanted_) {
    if (const std::int64_t largest = largest_expected(view, storage_class); largest >= 0)
      labels[expected_storage_label(storage_class)] = std::to_string(largest);
  }
  return labels;
}

Labels LocalStorage::still_expected(Labels expected, const NodeState& node) const {
  expected.erase_if(
      [&](const auto& label) { return largest_claimed(node, label.first.substr(expected_storage_prefix.size())) > 0; });
  return expected;
}

bool LocalStorage::is_guess(const GroupId& group, const LocalClaim& claim) const {
  return guesses_.contains({group, claim});
}

}  // namespace nodetide
