#include <fmt/core.h>

#include <map>

#include "planning/scale_down/gates/gates.hpp"

namespace nodetide::gates {
namespace {

// How many removals may run at once, and how many of them may evict pods. The defaults, which count for each group,
// leave moves to the node budgets.
class ParallelismGate : public Gate {
 public:
  explicit ParallelismGate(const GateInput& input) : settings_(input.settings.scale_down) {
    for (const Removal& removal : input.memory.removals) {
      if (!removal.ended) count(removal.group, removal.drains, removal.move.has_value());
    }
  }

  std::optional<Reason> hold(const Disruption& disruption) override {
    const Candidate& candidate = *disruption.candidate;
    const auto running = [&](const Parallelism& limit) {
      if (disruption.move == nullptr) return running_[limit.cluster_wide ? GroupId() : candidate.group().id];
      if (!limit.cluster_wide) return Running{};
      const int others = static_cast<int>(disruption.move->nodes.size()) - 1;
      return Running{running_[GroupId()].removals + others, running_[GroupId()].drains + others};
    };
    const auto reached = [](std::string_view flag, const Parallelism& limit) {
      return Reason{Cause::TooManyRemovals, fmt::format("it waits its turn: {} is {}", flag, limit.limit)};
    };
    if (running(settings_.removals).removals >= settings_.removals.limit)
      return reached("--max-scale-down-parallelism", settings_.removals);
    if (!candidate.drain().moving.empty() && running(settings_.drains).drains >= settings_.drains.limit)
      return reached("--max-drain-parallelism", settings_.drains);
    return std::nullopt;
  }

  void admit(const Disruption& disruption) override {
    count(disruption.candidate->group().id, !disruption.candidate->drain().moving.empty(), disruption.move != nullptr);
  }

 private:
  struct Running {
    int removals = 0;
    int drains = 0;
  };

  void count(const GroupId& group, bool drains, bool in_move) {
    for (const GroupId& scope : {group, GroupId()}) {
      if (in_move && !scope.empty()) continue;
      ++running_[scope].removals;
      running_[scope].drains += drains ? 1 : 0;
    }
  }

  const ScaleDownSettings& settings_;
  // By group, and for the whole cluster under the empty id.
  std::map<GroupId, Running> running_;
};

}  // namespace

std::unique_ptr<Gate> parallelism(const GateInput& input) { return std::make_unique<ParallelismGate>(input); }

}  // namespace nodetide::gates
