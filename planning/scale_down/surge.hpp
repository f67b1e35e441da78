#pragma once

#include <optional>
#include <string>
#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// A lone replica that is not evicted. Its Deployment is restarted, and stops it once its successor is ready.
struct Surge {
  Uid pod;
  std::string deployment;
  NODETIDE_RECORD(Surge, pod, deployment);
};

// Neither is set for a pod that is not the only, and ready, replica of its workload.
struct SurgeRuling {
  std::optional<Surge> surge;
  std::optional<Reason> obstacle;
};

// For --surge-before-evict.
SurgeRuling rule_on_surge(const Pod& pod, const Snapshot& snapshot);

// Whether the workload of a lone replica has another pod that is not terminating.
bool has_successor(const Pod& pod, const Snapshot& snapshot);

}  // namespace nodetide
