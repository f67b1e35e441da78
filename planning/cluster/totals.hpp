#pragma once

#include <optional>
#include <string>

#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// The resources that hold a node's GPUs, by which it is judged and counted.
std::int64_t gpu_count(const Resources& resources);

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

 private:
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
};

}  // namespace nodetide
