#include "planning/fit/filter_disks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/text.hpp"

namespace nodetide::filters {
namespace {

bool disks_collide(const InlineDisk& left, const InlineDisk& right) {
  if (left.kind != right.kind || left.id != right.id || left.kind == DiskKind::AzureDisk) return false;
  return left.kind == DiskKind::AwsEbs || !left.read_only || !right.read_only;
}

std::string_view migrated_driver(DiskKind kind) {
  if (kind == DiskKind::AwsEbs) return "ebs.csi.aws.com";
  if (kind == DiskKind::GcePd) return "pd.csi.storage.gke.io";
  return kind == DiskKind::AzureDisk ? "disk.csi.azure.com" : "";
}

}  // namespace

DiskFilter::DiskFilter(const Cluster& cluster, const PodShape& shape, const std::vector<PodClaim>& claims)
    : storage_(&cluster.storage()), shape_(&shape) {
  for (const PodClaim& use : claims) {
    take_for_claim(needed_, use.claim);
    const std::vector<std::string>& modes = use.claim.access_modes;
    const bool exclusive = !use.ephemeral && std::ranges::find(modes, "ReadWriteOncePod") != modes.end();
    if (exclusive && cluster.pod_index().claim_in_use(use.claim.id)) taken_ = &use.claim;
  }
  take_for_disks(needed_, shape);
}

void DiskFilter::take(std::vector<Slot>& slots, const Slot& slot) {
  if (!slot.driver.empty() && std::ranges::find(slots, slot) == slots.end()) slots.push_back(slot);
}

void DiskFilter::take_for_claim(std::vector<Slot>& slots, const Claim& claim) const {
  if (const Volume* volume = storage_->volume(claim.volume)) {
    take(slots, {volume->driver, {}, volume->handle});
  } else if (const StorageClass* storage_class = storage_->storage_class(claim.storage_class)) {
    take(slots, {storage_class->provisioner, claim.id.namespace_name, claim.id.name});
  }
}

void DiskFilter::take_for_disks(std::vector<Slot>& slots, const PodShape& shape) {
  for (const InlineDisk& disk : shape.disks) take(slots, {migrated_driver(disk.kind), {}, disk.id});
}

void DiskFilter::collect_attached(const NodeState& node) const {
  attached_.clear();
  for (const Shared<Pod>& pod : node.pods) {
    for (const ClaimUse& use : pod->shape->claims) {
      claim_name_.namespace_name = pod->shape->namespace_name;
      claim_name_.name = use.name;
      if (const Claim* claim = storage_->claim(claim_name_)) take_for_claim(attached_, *claim);
    }
    take_for_disks(attached_, *pod->shape);
  }
}

std::optional<DiskFilter::Conflict> DiskFilter::conflict(const NodeState& node) const {
  for (const InlineDisk& wanted : shape_->disks) {
    const auto collides = [&](const InlineDisk& used) { return disks_collide(wanted, used); };
    for (const Shared<Pod>& pod : node.pods) {
      if (std::ranges::any_of(pod->shape->disks, collides)) return Conflict{&wanted, pod.get()};
    }
  }
  return std::nullopt;
}

std::optional<DiskFilter::Overflow> DiskFilter::overflow(const NodeState& node) const {
  const AttachLimits* limits = needed_.empty() ? nullptr : storage_->limits(node.node->name);
  if (limits == nullptr || limits->by_driver.empty()) return std::nullopt;
  collect_attached(node);
  const auto used_by_pods = std::ssize(attached_);
  storage_->attachments(node.node->name, attachments_);
  for (const VolumeAttachment* attachment : attachments_) {
    const Volume* volume = storage_->volume(attachment->volume);
    if (volume != nullptr && !volume->driver.empty()) take(attached_, {attachment->driver, {}, volume->handle});
  }
  // The scheduler counts a needed volume again if only a VolumeAttachment holds it, and so must this.
  const auto shared_end = attached_.begin() + used_by_pods;
  for (const auto& entry : limits->by_driver) {
    const std::string_view driver = entry.first;
    const auto added = std::ranges::count_if(needed_, [&](const Slot& slot) {
      return slot.driver == driver && std::find(attached_.begin(), shared_end, slot) == shared_end;
    });
    const auto attached = std::ranges::count(attached_, driver, &Slot::driver);
    if (added > 0 && attached + added > entry.second) return Overflow{driver, attached, added, entry.second};
  }
  return std::nullopt;
}

std::optional<Rejection> DiskFilter::exclusive_claim_taken() const {
  if (taken_ == nullptr) return std::nullopt;
  return Rejection{Rule::DiskConflict,
                   "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use "
                   "by another pod",
                   fmt::format("another pod uses the claim {}", taken_->id.text())};
}

std::optional<Rule> DiskFilter::check(const NodeState& node) const {
  if (taken_ != nullptr || conflict(node)) return Rule::DiskConflict;
  if (overflow(node)) return Rule::AttachLimit;
  return std::nullopt;
}

std::optional<Rejection> DiskFilter::explain(const NodeState& node) const {
  if (const auto found = conflict(node)) {
    return Rejection{Rule::DiskConflict, "node(s) had no available disk",
                     fmt::format("needs the disk {}, which {} uses", found->disk->id, found->holder->id().text())};
  }
  if (taken_ != nullptr) return exclusive_claim_taken();
  const auto found = overflow(node);
  if (!found) return std::nullopt;
  return Rejection{Rule::AttachLimit, "node(s) exceed max volume count",
                   fmt::format("needs {} of {}, the node has {} attached and allows {}",
                               counted(found->added, "volume"), found->driver, found->attached, found->limit)};
}

}  // namespace nodetide::filters
