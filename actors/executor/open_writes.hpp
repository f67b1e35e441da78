#pragma once

#include <map>
#include <optional>

#include "messages/model/group.hpp"

namespace nodetide {

// The writes to one cloud group that may still take effect. None is conditional, so each would land on top of
// whatever was written after it. The `admit` and `require` methods throw Refusal.
class OpenWrites {
 public:
  // Forgets those that have shown or lapsed.
  void settle(const Group& group, Time now);

  void resize_unanswered(int target, Time now);
  // Call it whether or not an answer came, so that even an outdated reading cannot cause a second delete.
  void delete_sent(const MachineId& machine, Time now);

  // The same target may be asked for again, since it is harmless in either order.
  void admit_scale_up(int target);
  void require_none(const Group& group) const;
  void require_no_delete(const MachineId& machine) const;

 private:
  struct OpenResize {
    int target = 0;
    Time until;
    // It was sent again, so seeing its target no longer shows that it has landed.
    bool repeated = false;
  };

  void require_no_resize() const;

  std::optional<OpenResize> resize_;
  std::map<MachineId, Time> deletes_;
};

}  // namespace nodetide
