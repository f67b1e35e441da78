#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "messages/model/resources.hpp"
#include "messages/model/taint.hpp"

namespace nodetide::gce {

// Compute Engine's own limit on a metadata value.
inline constexpr std::size_t largest_kube_env_bytes = std::size_t{256} << 10U;

// An amount, or a share of the capacity.
struct Threshold {
  std::int64_t bytes = 0;
  double share = 0;

  [[nodiscard]] std::int64_t of(std::int64_t capacity) const;
};

// What the metadata item kube-env says about new nodes.
struct KubeEnv {
  Labels labels;
  std::vector<Taint> taints;
  Resources reserved;
  Threshold memory_eviction{.bytes = std::int64_t{100} << 20};
  Threshold storage_eviction{.share = 0.1};
  // From extended_resources, and from the labels that declare resources.
  Resources extended;
  // Each is empty if it is not given.
  std::string os;
  std::string distribution;
  std::string architecture;
  int local_ssds = 0;
  bool boot_disk_holds_pods = true;
  // Per-group options, by name.
  Labels options;
  // One sentence for each part that was skipped.
  std::vector<std::string> notices;
};

// `kube_labels` is the metadata item of that name, which counts if kube-env has no labels. A part that cannot be read
// is skipped alone. The text also holds the kubelet's keys, so nothing but the entries read here is parsed or quoted.
KubeEnv read_kube_env(std::string_view text, std::string_view kube_labels = {});

}  // namespace nodetide::gce
