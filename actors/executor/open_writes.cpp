#include "actors/executor/open_writes.hpp"

#include <fmt/core.h>

#include "providers/refusal.hpp"

namespace nodetide {

void OpenWrites::settle(const Group& group, Time now) {
  if (resize_ && (now >= resize_->until || (!resize_->repeated && group.target == resize_->target))) resize_.reset();
  std::erase_if(deletes_, [&](const auto& entry) { return now >= entry.second; });
}

void OpenWrites::resize_unanswered(int target, Time now) {
  resize_ = OpenResize{target, now + write_lifetime, resize_.has_value()};
}

void OpenWrites::delete_sent(const MachineId& machine, Time now) { deletes_[machine] = now + write_lifetime; }

void OpenWrites::admit_scale_up(int target) {
  if (resize_ && resize_->target == target) {
    resize_->repeated = true;
  } else {
    require_no_resize();
  }
}

void OpenWrites::require_no_resize() const {
  if (!resize_) return;
  throw Refusal(Cause::WriteUnsettled,
                fmt::format("a change of its size to {} got no answer and may still land", resize_->target))
      .until(resize_->until);
}

void OpenWrites::require_none(const Group& group) const {
  require_no_resize();
  for (const auto& [id, until] : deletes_) {
    if (const Machine* machine = group.find(id); machine != nullptr && !machine->deleting) require_no_delete(id);
  }
}

void OpenWrites::require_no_delete(const MachineId& machine) const {
  const auto sent = deletes_.find(machine);
  if (sent == deletes_.end()) return;
  throw Refusal(Cause::WriteUnsettled, fmt::format("a call to delete machine {} may still take effect", machine.value))
      .until(sent->second);
}

}  // namespace nodetide
