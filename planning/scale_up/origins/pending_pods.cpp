#include "planning/scale_up/origins/origins.hpp"

namespace nodetide {

std::vector<UnboundPod> find_pending_pods(const Snapshot& snapshot, const Settings& settings, Time /*now*/) {
  std::vector<UnboundPod> pods;
  pods.reserve(snapshot.unbound.size());
  for (const auto& [id, unbound] : snapshot.unbound) {
    if (is_pending(*unbound.pod, settings)) pods.push_back(unbound);
  }
  return pods;
}

}  // namespace nodetide
