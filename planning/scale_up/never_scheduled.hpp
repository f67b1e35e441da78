#pragma once

#include <map>

#include "planning/scale_up/scale_up_review.hpp"

namespace nodetide {

// How long a scheduler may leave a pod pending that fits a node, before the node counts as of no use to it.
Duration scheduler_patience(const GroupPolicy& policy);

// Pods that for now neither trigger scale-up nor block scale-down, because their scheduler left the last nodes unused.
class NeverScheduled {
 public:
  NeverScheduled(const Snapshot& snapshot, Time now);

  // Null for any other shape.
  [[nodiscard]] const Reason* reason_for(const PodShape& shape) const;

 private:
  std::map<Digest, Reason> reasons_;
};

// Times the pods that fit a present node and stay pending all the same.
struct SchedulerWatch {
  struct Wait {
    // The last in line when the wait began. The wait ends when this pod gets a node, or has none to wait for.
    Uid pod;
    Time since;
    // A gang starts only when its last node is there.
    bool machines_arriving = false;
    Time machines_arrived;
    NODETIDE_RECORD(Wait, pod, since, machines_arriving, machines_arrived);
  };

  // Returns the backoffs that groups are to begin or end, and brings the deadline forward to when that may change.
  std::vector<FailedPurchase> review(const std::vector<PodVerdict>& verdicts, const Snapshot& snapshot,
                                     const Settings& settings, Time now, std::optional<Time>& deadline);

  std::map<Digest, Wait> waits;
  NODETIDE_RECORD(SchedulerWatch, waits);
};

}  // namespace nodetide
