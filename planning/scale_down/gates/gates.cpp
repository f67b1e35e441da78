#include "planning/scale_down/gates/gates.hpp"

#include <array>

namespace nodetide {
namespace {

template <std::optional<Reason> (*Hold)(const Disruption&, const GateInput&)>
std::unique_ptr<Gate> stateless(const GateInput& input) {
  struct Stateless : Gate {
    explicit Stateless(const GateInput& given) : input(given) {}
    std::optional<Reason> hold(const Disruption& disruption) override { return Hold(disruption, input); }
    const GateInput& input;
  };
  return std::make_unique<Stateless>(input);
}

struct GateRow {
  GateStage stage;
  std::unique_ptr<Gate> (*make)(const GateInput&);
};

// Order matters: users see the reason of the first gate that blocks.
constexpr auto gate_table = std::to_array<GateRow>({
    {GateStage::Drainable, stateless<gates::blocking_pod>},
    {GateStage::Drainable, gates::expendable_pods},
    {GateStage::Drainable, gates::disruption_budget},

    {GateStage::Unneeded, gates::zone_balance},
    {GateStage::Unneeded, gates::group_minimum},
    {GateStage::Unneeded, gates::cluster_minimum},
    {GateStage::Unneeded, stateless<gates::recent_failure>},

    {GateStage::Due, stateless<gates::unneeded_time>},
    {GateStage::Due, stateless<gates::cooldown>},
    {GateStage::Due, stateless<gates::steady_group>},
    {GateStage::Due, gates::cooldown_to_come},
    {GateStage::Due, stateless<gates::finishing_pod>},

    {GateStage::Turn, gates::own_node},
    {GateStage::Turn, gates::disruption_budget_turn},
    {GateStage::Turn, gates::parallelism},
    {GateStage::Turn, gates::last_replica},
    {GateStage::Turn, gates::zone_balance_turn},
});

}  // namespace

Gates::Gates(GateStage stage, const GateInput& input) {
  if (stage == GateStage::Turn && input.settings.dry_run) return;
  for (const GateRow& row : gate_table) {
    if (row.stage == stage) gates_.push_back(row.make(input));
  }
}

std::optional<Reason> Gates::hold(const Disruption& disruption) {
  for (const std::unique_ptr<Gate>& gate : gates_) {
    if (std::optional<Reason> reason = gate->hold(disruption)) return reason;
  }
  return std::nullopt;
}

void Gates::admit(const Disruption& disruption) {
  for (const std::unique_ptr<Gate>& gate : gates_) gate->admit(disruption);
}

}  // namespace nodetide
