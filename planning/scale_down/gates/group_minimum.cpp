#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "planning/scale_down/gates/gates.hpp"

namespace nodetide::gates {
namespace {

// Only machines that work, or are expected to, count towards a group's minimum.
class GroupMinimumGate : public Gate {
 public:
  explicit GroupMinimumGate(const GateInput& input) {
    for (const NodeName& node : input.departing) {
      const Member* member = input.snapshot.member(node);
      if (member != nullptr && member->machine_state != MachineState::Leaving)
        ++going_[input.snapshot.memberships.find(node)->group];
    }
  }

  std::optional<Reason> hold(const Disruption& disruption) override {
    const GroupView& view = disruption.candidate->view;
    const Group& group = *view.group;
    const int working = std::min(group.target, view.staying) - view.counts.failed - view.counts.overdue -
                        view.counts.missing - view.counts.parked;
    if (working - going_[group.id] > group.min_size) return std::nullopt;
    return Reason{Cause::GroupAtMinimum, fmt::format("its group needs it for its minimum size of {}", group.min_size)};
  }
  void admit(const Disruption& disruption) override { ++going_[disruption.candidate->group().id]; }

 private:
  // Machines that are going, but that their group still counts as staying.
  std::map<GroupId, int> going_;
};

}  // namespace

std::unique_ptr<Gate> group_minimum(const GateInput& input) { return std::make_unique<GroupMinimumGate>(input); }

}  // namespace nodetide::gates
