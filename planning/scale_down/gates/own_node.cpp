#include <algorithm>

#include "planning/scale_down/gates/gates.hpp"

namespace nodetide::gates {
namespace {

// Evicting this process would interrupt every other removal.
class OwnNodeGate : public Gate {
 public:
  explicit OwnNodeGate(const GateInput& input)
      : removing_(std::ranges::any_of(input.memory.removals, [](const Removal& removal) { return !removal.ended; })) {}

  std::optional<Reason> hold(const Disruption& disruption) override {
    if (!disruption.candidate->own || !removing_) return std::nullopt;
    return Reason{Cause::OwnNode, "nodetide runs on it, so it goes last"};
  }
  void admit(const Disruption& /*disruption*/) override { removing_ = true; }

 private:
  bool removing_;
};

}  // namespace

std::unique_ptr<Gate> own_node(const GateInput& input) { return std::make_unique<OwnNodeGate>(input); }

}  // namespace nodetide::gates
