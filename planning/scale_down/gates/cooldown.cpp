#include <set>

#include "planning/scale_down/gates/gates.hpp"

namespace nodetide::gates {
namespace {

// The cooldown starts only when a removal ends, so a removal in progress must already block the next.
class UpcomingCooldownGate : public Gate {
 public:
  explicit UpcomingCooldownGate(const GateInput& input) : per_group_(input.settings.scale_down.delays_per_group) {
    for (const Removal& removal : input.memory.removals) {
      if (!removal.ended) removing_.insert(removal.group);
    }
  }

  std::optional<Reason> hold(const Disruption& disruption) override {
    const Candidate& candidate = *disruption.candidate;
    const bool under_way = per_group_ ? removing_.contains(candidate.group().id) : !removing_.empty();
    if (!under_way || candidate.policy.delay_after_delete == 0s) return std::nullopt;
    return Reason{Cause::Cooldown, "removals rest after a removal, and one is under way"};
  }

 private:
  bool per_group_;
  std::set<GroupId> removing_;
};

}  // namespace

std::optional<Reason> cooldown(const Disruption& disruption, const GateInput& input) {
  const Candidate& candidate = *disruption.candidate;
  // A group that keeps growing must still lose its old nodes.
  const bool ignores_growth = candidate.node().marks.cordoned || disruption.is_mandated();
  return cooldown_for(candidate.view, ignores_growth, input.snapshot, input.settings, input.now);
}

std::unique_ptr<Gate> cooldown_to_come(const GateInput& input) { return std::make_unique<UpcomingCooldownGate>(input); }

}  // namespace nodetide::gates
