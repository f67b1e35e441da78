#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "planning/cluster/group_view.hpp"

namespace nodetide {

// A pause that doubles with each repeated failure.
struct Backoff {
  // `reason.until` is the end of the pause.
  Reason reason;
  Time failed;
  Duration length{};

  [[nodiscard]] bool active(Time now) const { return reason.until && now < *reason.until; }
  NODETIDE_STORED_RECORD(Backoff, "Backoff", (reason, "reason"), (failed, "failed"), (length, "length"));
};

// The pause after one more failure. A failure during a pause restarts it without doubling.
Backoff back_off(const std::optional<Backoff>& earlier, Reason why, const HealthSettings& health, Time now);

// The group scaled up for pods of this shape, first and last at these times.
struct Purchase {
  Digest shape;
  Time first;
  Time last;
  NODETIDE_STORED_RECORD(Purchase, "Purchase", (shape, "shape"), (first, "first"), (last, "last"));
};

// How many pods of a shape had a node.
struct RunningPods {
  Digest shape;
  int pods = 0;
  NODETIDE_STORED_RECORD(RunningPods, "RunningPods", (shape, "shape"), (pods, "pods"));
};

// A scale-up did not help the pods of this shape, scheduler queue or local claim.
struct ShapeBackoff {
  Digest shape;
  Backoff backoff;
  // Set if their scheduler left the node unused. The backoff ends when one more such pod has a node.
  RunningPods running;
  NODETIDE_STORED_RECORD(ShapeBackoff, "ShapeBackoff", (shape, "shape"), (backoff, "backoff"), (running, "running"));
};

// The target was raised to `size`, and `places` of that only make up for machines that were still being deleted.
struct Spare {
  int size = 0;
  int places = 0;

  NODETIDE_STORED_RECORD(Spare, "Spare", (size, "size"), (places, "places"));
};

// What must survive a restart. It is stored in the status ConfigMap, so fields may be added but not changed.
struct GroupMemory {
  GroupId group;
  Definition definition;
  std::optional<Time> grown;
  std::optional<Time> shrunk;
  std::optional<Time> scale_down_failed;
  // In a row.
  int scale_down_failures = 0;
  std::optional<Backoff> backoff;
  std::vector<Purchase> purchases;
  std::vector<ShapeBackoff> shape_backoffs;
  std::optional<Spare> spare;
  // A scale-down removed the wrong machine. Scale-down stays off until the group's definition changes.
  std::optional<Reason> wrong_machine;

  [[nodiscard]] const Purchase* purchase(Digest shape) const;
  [[nodiscard]] const ShapeBackoff* shape_backoff(Digest shape) const;
  NODETIDE_STORED_RECORD(GroupMemory, "GroupMemory", (group, "group"), (definition, "definition"), (grown, "grown"),
                         (shrunk, "shrunk"), (scale_down_failed, "shrink_failed"),
                         (scale_down_failures, "shrink_failures"), (backoff, "backoff"), (purchases, "purchases"),
                         (shape_backoffs, "lessons"), (spare, "spare"), (wrong_machine, "wrong_machine"));
};

// What a group's actor knows and its provider's reports do not show.
struct GroupStatus {
  GroupMemory memory;
  // The last proposal that it has accepted or declined.
  std::uint64_t answered = 0;
  // A target that it is asking for and expects to get, or zero.
  int asked = 0;
  // The highest target that a write may still produce, or zero. It counts against limits, but no pod relies on it.
  int possible = 0;
  // Why it takes no proposal just now, apart from backoff.
  std::optional<Reason> busy;
  NODETIDE_RECORD(GroupStatus, memory, answered, asked, possible, busy);
};

// The proposals that a group has not answered yet, as far as a snapshot shows.
struct Unanswered {
  int size = 0;
  std::vector<Digest> shapes;
};
using UnansweredByGroup = std::map<GroupId, Unanswered>;

// Why the group may not scale up, whatever the pod.
std::optional<Reason> scale_up_hold(const GroupView& view, const GroupStatus& status, Time now);
// Why none of its nodes is even considered for removal.
std::optional<Reason> scale_down_blocker(const GroupView& view, const GroupMemory& memory);
// Why this machine is not removed, whatever its node does.
std::optional<Reason> upkeep_ban(const Machine& machine);
// Why no removal from it can start just now, though its idle timers run on.
std::optional<Reason> size_change_hold(const GroupView& view, const GroupStatus& status);
// The cooldown that ends last. A cordoned node is of no use to new pods, so a recent scale-up does not hold it.
std::optional<Reason> cooldown(const GroupMemory& memory, const GroupPolicy& policy, bool cordoned, Time now);

// Machines that will come if the target is `size`, and that the provider does not list yet.
int unlisted_machines(const GroupView& view, int size);
// Of those, the ones that a pod may count on.
int expected_machines(const GroupView& view, int size);

}  // namespace nodetide
