#include <algorithm>
#include <iterator>

#include "planning/capacity/buffers.hpp"
#include "planning/capacity/foreseen.hpp"
#include "planning/capacity/headroom.hpp"
#include "planning/scale_up/origins/origins.hpp"

namespace nodetide {

std::vector<UnboundPod> find_buffer_pods(const Snapshot& snapshot, const Settings& settings, Time /*now*/) {
  std::vector<UnboundPod> pods;
  if (!settings.capacity.buffer_injection) return pods;
  for (const SizedBuffer& sized : size_buffers(snapshot, settings)) {
    if (!sized.problem) add_foreseen_pods(pods, sized.shape, sized.pods, sized.buffer->created);
  }
  return pods;
}

std::vector<UnboundPod> find_headroom_pods(const Snapshot& snapshot, const Settings& settings, Time now) {
  std::vector<UnboundPod> pods;
  for (const auto& [id, view] : snapshot.groups) {
    if (!view->group->headroom.empty())
      std::ranges::move(headroom_pods(*view, snapshot, settings, now), std::back_inserter(pods));
  }
  return pods;
}

}  // namespace nodetide
