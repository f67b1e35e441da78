#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <set>

#include "actors/executor/open_writes.hpp"
#include "providers/provider.hpp"

namespace nodetide {

// Every write to one group passes through its gate. Cluster API removes a chosen machine in two writes, a mark and a
// lower target, and picks a victim of its own if the two ever disagree. A cloud does it in one, which must never be
// repeated. The gate keeps both safe, even when a write that got no answer lands later.
class GroupGate {
 public:
  // Throws if the machine must not go after all. Returns whether this process began its removal.
  using LastLook = std::function<bool(const Departure&, const Machine&)>;

  GroupGate(GroupId id, Provider& provider, const Clock& clock)
      : id_(std::move(id)), provider_(provider), clock_(clock) {}

  // The group as it was last read.
  struct Shown {
    std::int64_t generation = 0;
    int target = 0;
  };

  // Each throws Refusal or CallError. The first returns the generation that shows the change.
  std::int64_t resize(const Resize& resize, const CallGuard& call_guard);
  // A predecessor's write from before `in_charge_since` may still be on its way.
  Shown remove(const RemoveMachines& removal, Time in_charge_since, const CallGuard& call_guard,
               const LastLook& last_look);
  // Clears the machine's mark if it is certain to stay, then runs `then` before any removal can start.
  void release(const MachineId& machine, bool begun_here, Time in_charge_since, const CallGuard& call_guard,
               const std::function<void()>& then);

  // Throws unless the group may shrink now.
  void require_shrinkable(const CallGuard& call_guard);

 private:
  GroupReading read_managed(Freshness freshness, const CallGuard& call_guard);
  GroupReading write_target(const GroupReading& reading, int target, const CallGuard& call_guard);
  bool mark_and_lower(const GroupReading& reading, const RemoveMachines& removal, const CallGuard& call_guard,
                      const LastLook& last_look, Shown& shown);
  void write_mark(const MachineId& machine, bool marked, const CallGuard& call_guard);
  [[nodiscard]] bool has_inherited_mark(const Machine& machine) const;
  void require_marks_settled() const;
  void require_staying(const Group& group, const Machine& machine, Time in_charge_since);

  // For a group that deletes directly.
  void note(const Group& group);
  std::int64_t resize_directly(const GroupReading& reading, const Resize& resize, const CallGuard& call_guard);
  GroupReading delete_next(const GroupReading& reading, const RemoveMachines& removal, Time in_charge_since,
                           const CallGuard& call_guard, const LastLook& last_look);
  void require_no_inherited_delete(Time in_charge_since) const;

  const GroupId id_;
  Provider& provider_;
  const Clock& clock_;

  std::mutex mutex_;
  // Until then, a write that got no answer may land. A target is conditional, so a newer generation rules it out.
  Time target_unsettled_until_;
  std::int64_t unsettled_generation_ = 0;
  Time marks_unsettled_until_;
  std::set<MachineId> marked_here_;
  // Marks from a predecessor that have been written anew.
  std::set<MachineId> renewed_;

  OpenWrites open_;
  // The machines of the first reading. No predecessor can have asked to delete any other.
  std::optional<std::set<MachineId>> found_;
};

}  // namespace nodetide
