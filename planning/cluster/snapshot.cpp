#include "planning/cluster/snapshot.hpp"

#include <algorithm>

namespace nodetide {

const GroupView* Snapshot::view(const GroupId& group) const {
  const Shared<GroupView>* found = groups.find(group);
  return found != nullptr ? found->get() : nullptr;
}

const GroupStatus& Snapshot::status(const GroupId& group) const {
  static const GroupStatus untouched;
  const Shared<GroupStatus>* found = statuses.find(group);
  return found != nullptr ? **found : untouched;
}

const Member* Snapshot::member(const NodeName& node) const {
  const Membership* membership = memberships.find(node);
  const GroupView* group = membership != nullptr ? view(membership->group) : nullptr;
  return group != nullptr ? group->find(membership->machine) : nullptr;
}

std::optional<Reason> Snapshot::removal_hold_at(Time now) const {
  if (removal_hold || now < fresh_until) return removal_hold;
  return Reason{Cause::StaleView, "the view of the cluster has stopped being updated"};
}

bool is_pending(const Pod& pod, const Settings& settings) {
  const auto& bypassed = settings.scale_up.bypassed_schedulers;
  return pod.scheduling == Scheduling::Unschedulable ||
         (pod.scheduling == Scheduling::Unseen && std::ranges::find(bypassed, pod.shape->scheduler) != bypassed.end());
}

std::optional<Reason> cooldown_for(const GroupView& view, bool cordoned, const Snapshot& snapshot,
                                   const Settings& settings, Time now) {
  const GroupPolicy policy(settings, view.group->options);
  if (settings.scale_down.delays_per_group)
    return cooldown(snapshot.status(view.group->id).memory, policy, cordoned, now);
  GroupMemory latest;
  for (const auto& [id, status] : snapshot.statuses) {
    latest.grown = std::max(latest.grown, status->memory.grown);
    latest.shrunk = std::max(latest.shrunk, status->memory.shrunk);
    latest.scale_down_failed = std::max(latest.scale_down_failed, status->memory.scale_down_failed);
  }
  return cooldown(latest, policy, cordoned, now);
}

}  // namespace nodetide
