#pragma once

#include "tools/nodetide/plan/capture.hpp"

namespace nodetide::plan {

// One workload once it is applied.
struct Admitted {
  const Workload* workload = nullptr;
  // That of its new pods, without the volume claims of each.
  Shared<PodShape> shape;
  int pods_before = 0;
  int pods_after = 0;
  // Those that it keeps and those that it gains.
  std::vector<Shared<Pod>> pods;
  // Why the API server would create no pod, or empty.
  std::string rejection;
  std::vector<std::string> notes;
};

// Does to the capture what the API server and the controllers would, up to the end of any rollout. New pods are
// left unschedulable, for the core to place.
std::vector<Admitted> admit(const Submission& submission, Capture& capture);

}  // namespace nodetide::plan
