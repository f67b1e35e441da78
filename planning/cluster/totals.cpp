#include "planning/cluster/totals.hpp"

#include <fmt/core.h>
#include <algorithm>

namespace nodetide {

std::int64_t gpu_count(const Resources& resources) {
  if (resources.other.empty()) return 0;
  for (const std::string_view name :
       {"nvidia.com/gpu", "amd.com/gpu", "habana.ai/gaudi", "gpu.intel.com/xe", "microsoft.com/directx"}) {
    if (const std::int64_t* count = resources.other.find(name)) return *count;
  }
  return 0;
}

std::int64_t gpu_count(const Node& node) {
  if (const std::int64_t count = gpu_count(node.capacity); count > 0 || !node.devices) return count;
  std::int64_t count = 0;
  for (const auto& [driver, gpus] : node.devices->gpus) count += gpus;
  return count;
}

std::int64_t counted_capacity(const Node& node, std::string_view resource) {
  // No real machine has this much, and the cap keeps sums from overflowing.
  constexpr std::int64_t most = std::int64_t{1} << 46;
  if (resource == "nodes") return 1;
  const std::int64_t amount = std::clamp<std::int64_t>(node.capacity.get(resource), 0, most);
  if (amount > 0 || !node.devices) return amount;
  for (const auto& [driver, gpus] : node.devices->gpus) {
    if (resource == driver || resource == driver.substr(driver.find('.') + 1) + "/gpu") return gpus;
  }
  return count_devices(node, resource);
}

std::int64_t Totals::QuotaUse::drawn_by(const Node* node) const {
  if (node == nullptr) return *resource == "nodes" && quota->nodes.requirements.empty() ? 1 : 0;
  return quota->nodes.matches(node->labels) ? counted_capacity(*node, *resource) : 0;
}

FlatMap<std::string, std::int64_t> Totals::used_of(const ObjectName& quota) const {
  FlatMap<std::string, std::int64_t> used;
  for (const QuotaUse& use : quotas_) {
    if (use.quota->id == quota) used[*use.resource] = use.used;
  }
  return used;
}

Totals::Totals(const Snapshot& snapshot, const Settings& settings)
    : limits_(&snapshot.limits), gpu_label_(&settings.nodes.gpu_label) {
  for (const auto& [id, quota] : snapshot.capacity.quotas) {
    for (const auto& [resource, limit] : quota->limits) {
      if (settings.capacity.quotas && !quota->problem) quotas_.push_back({quota.get(), &resource, limit});
    }
  }
  for (const auto& [name, state] : snapshot.cluster.nodes()) {
    if (state->node) add(state->node.get(), 1);
  }
}

Totals::Share Totals::share_of(const Node* node) const {
  if (node == nullptr) return {};
  const std::string* type = node->labels.find("type");
  if (type != nullptr && *type == "virtual-kubelet") return {};
  // No real machine has this much, and the cap keeps the sums from overflowing.
  constexpr std::int64_t most_bytes = std::int64_t{1} << 46;
  const Resources& capacity = node->capacity;
  Share share{(capacity.millicores + 999) / 1000, std::min(capacity.memory_bytes, most_bytes)};
  const auto count_as = [&](const std::string* gpu_type, std::int64_t gpus) {
    if (share.gpu_type != nullptr || gpu_type == nullptr || !limits_->gpus.contains(*gpu_type)) return;
    share.gpus = std::min(gpus, most_bytes);
    share.gpu_type = gpu_type;
  };
  count_as(node->labels.find(*gpu_label_), gpu_count(*node));
  if (!node->devices) return share;
  for (const auto& [driver, gpus] : node->devices->gpus) count_as(&driver, gpus);
  return share;
}

void Totals::add(const Node* node, std::int64_t count) {
  const Share share = share_of(node);
  for (QuotaUse& use : quotas_) use.used += use.drawn_by(node) * count;
  nodes_ += count;
  cores_ += share.cores * count;
  memory_bytes_ += share.memory_bytes * count;
  if (share.gpu_type != nullptr) gpus_[*share.gpu_type] += share.gpus * count;
}

std::optional<Reason> Totals::exceeded_by(const Node* node) const {
  const Share share = share_of(node);
  const auto passed = [](std::string_view flag, const std::string& have, const std::string& most) {
    return Reason{Cause::ClusterLimit, fmt::format("one more node would pass {} of {}; the cluster has {}, counting "
                                                   "machines on their way",
                                                   flag, most, have)};
  };
  if (limits_->max_nodes && nodes_ >= *limits_->max_nodes) {
    return passed("--max-nodes-total", std::to_string(nodes_), std::to_string(*limits_->max_nodes));
  }
  if (share.cores > 0 && cores_ + share.cores > limits_->cores.max) {
    return passed("--cores-total", std::to_string(cores_), std::to_string(limits_->cores.max));
  }
  if (share.memory_bytes > 0 && memory_bytes_ + share.memory_bytes > limits_->memory_bytes.max) {
    return passed("--memory-total", format_amount("memory", memory_bytes_),
                  format_amount("memory", limits_->memory_bytes.max));
  }
  for (const QuotaUse& use : quotas_) {
    if (const std::int64_t drawn = use.drawn_by(node); drawn == 0 || use.used + drawn <= use.limit) continue;
    return passed(fmt::format("CapacityQuota {}'s limit", use.quota->id.name), format_amount(*use.resource, use.used),
                  format_amount(*use.resource, use.limit) + " " + *use.resource);
  }
  if (share.gpus == 0) return std::nullopt;
  const std::int64_t* counted = gpus_.find(*share.gpu_type);
  const std::int64_t have = counted != nullptr ? *counted : 0;
  const std::int64_t most = limits_->gpus.find(*share.gpu_type)->max;
  if (have + share.gpus <= most) return std::nullopt;
  return passed("--gpu-total", std::to_string(have), fmt::format("{} {}", most, *share.gpu_type));
}

std::optional<Reason> Totals::undercut_without(const Node& node) const {
  const Share share = share_of(&node);
  const auto below = [](std::string_view flag, const std::string& least) {
    return Reason{Cause::ClusterMinimum, fmt::format("the cluster would fall below the {} minimum of {}", flag, least)};
  };
  if (limits_->cores.min > 0 && cores_ - share.cores < limits_->cores.min)
    return below("--cores-total", std::to_string(limits_->cores.min));
  if (limits_->memory_bytes.min > 0 && memory_bytes_ - share.memory_bytes < limits_->memory_bytes.min) {
    return below("--memory-total", format_amount("memory", limits_->memory_bytes.min));
  }
  const std::int64_t* have = share.gpus > 0 ? gpus_.find(*share.gpu_type) : nullptr;
  if (have == nullptr) return std::nullopt;
  const std::int64_t least = limits_->gpus.find(*share.gpu_type)->min;
  if (*have - share.gpus >= least) return std::nullopt;
  return below("--gpu-total", fmt::format("{} {}", least, *share.gpu_type));
}

}  // namespace nodetide
