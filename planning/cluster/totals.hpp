#pragma once

#include <optional>
#include <string>

#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// The resources that hold a node's GPUs, by which it is judged and counted.
std::int64_t gpu_count(const Resources& resources);

// Those of its capacity, or else the whole GPUs among its devices.
std::int64_t gpu_count(const Node& node);
// What the node counts for under a limit on "nodes" or on a resource. A GPU driver's devices count under its own name,
// and under its maker's resource: gpu.nvidia.com as nvidia.com/gpu.
std::int64_t counted_capacity(const Node& node, std::string_view resource);

// The sums that cluster-wide limits apply to.
class Totals {
 public:
  // Of the nodes in the snapshot.
  Totals(const Snapshot& snapshot, const Settings& settings);

  // `count` may be negative. Null stands for a machine of unknown size.
  void add(const Node* node, std::int64_t count);
  // The limit that one more such node would pass.
  [[nodiscard]] std::optional<Reason> exceeded_by(const Node* node) const;
  // The minimum that the cluster would fall below without this node.
  [[nodiscard]] std::optional<Reason> undercut_without(const Node& node) const;

  // What the nodes that a CapacityQuota selects add up to, for each of its limits.
  [[nodiscard]] FlatMap<std::string, std::int64_t> used_of(const ObjectName& quota) const;

 private:
  struct QuotaUse {
    const CapacityQuota* quota = nullptr;
    const std::string* resource = nullptr;
    std::int64_t limit = 0;
    std::int64_t used = 0;

    [[nodiscard]] std::int64_t drawn_by(const Node* node) const;
  };
  struct Share {
    std::int64_t cores = 0;
    std::int64_t memory_bytes = 0;
    std::int64_t gpus = 0;
    const std::string* gpu_type = nullptr;
  };
  [[nodiscard]] Share share_of(const Node* node) const;

  const Limits* limits_;
  const std::string* gpu_label_;
  std::int64_t nodes_ = 0;
  std::int64_t cores_ = 0;
  std::int64_t memory_bytes_ = 0;
  FlatMap<std::string, std::int64_t> gpus_;
  std::vector<QuotaUse> quotas_;
};

}  // namespace nodetide
