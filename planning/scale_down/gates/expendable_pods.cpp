#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "planning/fit/filter_affinity.hpp"
#include "planning/fit/fit.hpp"
#include "planning/scale_down/gates/gates.hpp"

namespace nodetide::gates {
namespace {

// Expendable pods block no scale-down, unless a pending pod would lose its new node without them or to them.
class ExpendablePods : public Gate {
 public:
  explicit ExpendablePods(const GateInput& input) : snapshot_(input.snapshot) {
    for (const auto& [id, unbound] : snapshot_.unbound) {
      const Pod& pod = *unbound.pod;
      const PodShape& shape = *pod.shape;
      if (!is_pending(pod, input.settings)) continue;
      if (!shape.affinity.empty() && !seekers_.contains(shape.digest) && has_machine_coming(shape))
        seekers_.try_emplace(shape.digest, &pod, filters::AffinityFilter(snapshot_.cluster, shape));
      if (shape.may_preempt) continue;
      if (awaiting_machine_ == nullptr && has_machine_coming(shape)) awaiting_machine_ = &pod;
      if (shape.priority < input.settings.expendable_below || shape.daemon || shape.unsupported) continue;
      const Pod*& oldest = non_preempting_[shape.digest];
      if (oldest == nullptr || pod.created < oldest->created) oldest = &pod;
    }
  }

  std::optional<Reason> hold(const Disruption& disruption) override {
    const NodeState& state = disruption.candidate->state;
    const auto is_expendable = [&](const Shared<Pod>& pod) { return snapshot_.expendable.contains(pod->id()); };
    if (std::ranges::none_of(state.pods, is_expendable)) return std::nullopt;
    if (awaiting_machine_ != nullptr) {
      return Reason{Cause::NeededByPendingPod,
                    fmt::format("its expendable pods could take the new node of pod {}, which may not preempt them",
                                awaiting_machine_->id().text())};
    }
    if (const Pod* seeker = find_seeker(state)) {
      return Reason{Cause::NeededByPendingPod,
                    fmt::format("pending pod {} must run near its expendable pods, and a node is on its way for that",
                                seeker->id().text())};
    }
    const Pod* overtaken = find_overtaken_pod(state);
    if (overtaken == nullptr) return std::nullopt;
    return Reason{Cause::NeededByPendingPod,
                  fmt::format("pending pod {} waits for it: it may not preempt the expendable pods that got there "
                              "first, and they would take a replacement too",
                              overtaken->id().text())};
  }

 private:
  [[nodiscard]] bool has_machine_coming(const PodShape& shape) const {
    return std::ranges::any_of(snapshot_.groups, [&](const auto& entry) {
      const GroupView& view = *entry.second;
      return snapshot_.status(entry.first).memory.purchase(shape.digest) != nullptr &&
             (view.staying < view.group->target || std::ranges::any_of(view.members, &Member::is_arriving));
    });
  }

  [[nodiscard]] const Pod* find_seeker(const NodeState& state) const {
    for (const auto& entry : seekers_) {
      const auto is_sought = [&](const Shared<Pod>& pod) {
        return snapshot_.expendable.contains(pod->id()) && entry.second.second.attracted_to(*pod->shape);
      };
      if (std::ranges::any_of(state.pods, is_sought)) return entry.second.first;
    }
    return nullptr;
  }

  // A pod that was already waiting when the node came, and lost it to expendable pods that it may not preempt.
  [[nodiscard]] const Pod* find_overtaken_pod(const NodeState& state) const {
    const Node& node = *state.node;
    if (non_preempting_.empty() || !node.ready) return nullptr;
    Cluster as_is = snapshot_.cluster;
    Cluster freed = snapshot_.cluster;
    for (const Shared<Pod>& pod : state.pods) {
      if (snapshot_.expendable.contains(pod->id())) freed.remove_pod(node.name, *pod);
    }
    for (const auto& [shape, pod] : non_preempting_) {
      if (pod->created > node.created || check_locally(*pod->shape, *freed.find(node.name))) continue;
      if (!Fit(freed, pod->shape).check(*freed.find(node.name)) && Fit(as_is, pod->shape).check(state)) return pod;
    }
    return nullptr;
  }

  const Snapshot& snapshot_;
  // Of the pending pods that may not preempt: the first with a machine on its way, and the oldest of each shape that
  // can cause a scale-up.
  const Pod* awaiting_machine_ = nullptr;
  std::map<Digest, const Pod*> non_preempting_;
  // One pending pod of each shape that has pod affinity and a machine on its way.
  std::map<Digest, std::pair<const Pod*, filters::AffinityFilter>> seekers_;
};

}  // namespace

std::unique_ptr<Gate> expendable_pods(const GateInput& input) { return std::make_unique<ExpendablePods>(input); }

}  // namespace nodetide::gates
