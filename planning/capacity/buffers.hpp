#pragma once

#include <optional>
#include <vector>

#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// What a CapacityBuffer comes to.
struct SizedBuffer {
  const CapacityBuffer* buffer = nullptr;
  // Why it asks for nothing. Otherwise `shape` is set.
  Impediment problem;
  Shared<PodShape> shape;
  int pods = 0;
  // The ResourceQuota that keeps it smaller than it asks, if any.
  std::string limited_by;
  // The one that its status names. Null while that of a workload has yet to be written.
  const PodTemplate* pod_template = nullptr;
  // Set if that has to be written.
  std::optional<CopyPodTemplate> copy;
};

// For the buffers of nodetide's strategy, in name order. With the controller it goes by their spec, and otherwise by
// the status that another controller has written.
std::vector<SizedBuffer> size_buffers(const Snapshot& snapshot, const Settings& settings);

// No value if the buffer's status says all that already.
std::optional<WriteObjectStatus> buffer_status(const SizedBuffer& sized, const Settings& settings, Time now);

}  // namespace nodetide
