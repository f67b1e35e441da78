#pragma once

#include <string_view>
#include <vector>

#include "planning/fit/pod_claims.hpp"

namespace nodetide::filters {

// Disks that cannot be shared, and the number that a node can attach.
class DiskFilter {
 public:
  DiskFilter(const Cluster& cluster, const PodShape& shape, const std::vector<PodClaim>& claims);

  // A ReadWriteOncePod claim is in use, which rules out every node.
  [[nodiscard]] std::optional<Rejection> exclusive_claim_taken() const;
  [[nodiscard]] std::optional<Rule> check(const NodeState& node) const;
  [[nodiscard]] std::optional<Rejection> explain(const NodeState& node) const;

 private:
  // What takes one of a driver's slots: a volume by its handle, or an unbound claim by its namespace and name.
  struct Slot {
    std::string_view driver;
    std::string_view namespace_name;
    std::string_view name;
    bool operator==(const Slot&) const = default;
  };
  struct Conflict {
    const InlineDisk* disk;
    const Pod* holder;
  };
  struct Overflow {
    std::string_view driver;
    std::ptrdiff_t attached;
    std::ptrdiff_t added;
    int limit;
  };

  static void take(std::vector<Slot>& slots, const Slot& slot);
  void take_for_claim(std::vector<Slot>& slots, const Claim& claim) const;
  static void take_for_disks(std::vector<Slot>& slots, const PodShape& shape);
  void collect_attached(const NodeState& node) const;
  [[nodiscard]] std::optional<Conflict> conflict(const NodeState& node) const;
  [[nodiscard]] std::optional<Overflow> overflow(const NodeState& node) const;

  const StorageIndex* storage_;
  const PodShape* shape_;
  const Claim* taken_ = nullptr;
  std::vector<Slot> needed_;
  // Reused from node to node, so that a check allocates nothing.
  mutable std::vector<Slot> attached_;
  mutable std::vector<const VolumeAttachment*> attachments_;
  mutable ObjectName claim_name_;
};

}  // namespace nodetide::filters
