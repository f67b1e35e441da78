#include <fmt/core.h>

#include <map>
#include <set>

#include <algorithm>
#include "messages/model/zone_sizes.hpp"
#include "planning/scale_down/gates/gates.hpp"

namespace nodetide::gates {
namespace {

// Where removing an unready node would unbalance the zones, the provider has it replaced instead.
bool affects_balance(const Disruption& disruption) {
  const Candidate& candidate = *disruption.candidate;
  // New nodes of its own group change the zones, so such a move is judged once they are there.
  if (disruption.move != nullptr &&
      std::ranges::count(disruption.move->purchases, candidate.group().id, &GroupNodes::group) > 0)
    return false;
  return !candidate.group().rebalanced_zones.empty() && !candidate.is_unready();
}

Reason zone_imbalance(const std::string& zone) {
  return {Cause::ZoneBalance,
          fmt::format("without it zone {} would be too small, and the cloud would terminate a node in another", zone)};
}

// Where the cloud keeps a group's zones level, only a node of a fullest zone is unneeded.
class ZoneBalanceGate : public Gate {
 public:
  explicit ZoneBalanceGate(const GateInput& input) {
    for (const Removal& removal : input.memory.removals) {
      if (!removal.ended) under_way_.insert(removal.node);
    }
  }

  std::optional<Reason> hold(const Disruption& disruption) override {
    const Candidate& candidate = *disruption.candidate;
    if (!affects_balance(disruption)) return std::nullopt;
    const std::string& zone = candidate.machine().zone;
    return zones_of(candidate.view).is_fullest(zone) ? std::nullopt : std::optional(zone_imbalance(zone));
  }

  void admit(const Disruption& disruption) override {
    const Candidate& candidate = *disruption.candidate;
    if (!candidate.group().rebalanced_zones.empty()) zones_of(candidate.view).remove(candidate.machine().zone);
  }

 private:
  ZoneSizes& zones_of(const GroupView& view) {
    const auto [entry, added] = zones_.try_emplace(view.group->id, *view.group);
    for (std::size_t index = 0; added && index < view.members.size(); ++index) {
      const Member& member = view.members[index];
      const Machine& machine = view.group->machines[index];
      if (!machine.deleting && (member.machine_state == MachineState::Leaving || under_way_.contains(member.node)))
        entry->second.remove(machine.zone);
    }
    return entry->second;
  }

  std::set<NodeName> under_way_;
  std::map<GroupId, ZoneSizes> zones_;
};

// The same check when a removal starts. Removals in other zones may yet be undone, so only its own zone's count.
class ZoneBalanceTurn : public Gate {
 public:
  explicit ZoneBalanceTurn(const GateInput& input) {
    for (const Removal& removal : input.memory.removals) {
      if (!removal.ended) going_.push_back(removal.machine);
    }
  }

  std::optional<Reason> hold(const Disruption& disruption) override {
    const Candidate& candidate = *disruption.candidate;
    if (!affects_balance(disruption)) return std::nullopt;
    const Machine& machine = candidate.machine();
    std::vector<MachineId> same_zone;
    for (const MachineId& id : going_) {
      const Machine* other = candidate.group().find(id);
      if (other != nullptr && other->zone == machine.zone) same_zone.push_back(id);
    }
    if (!candidate.group().would_unbalance(machine, same_zone)) return std::nullopt;
    return zone_imbalance(machine.zone);
  }
  void admit(const Disruption& disruption) override { going_.push_back(disruption.candidate->member.machine); }

 private:
  std::vector<MachineId> going_;
};

}  // namespace

std::unique_ptr<Gate> zone_balance(const GateInput& input) { return std::make_unique<ZoneBalanceGate>(input); }

std::unique_ptr<Gate> zone_balance_turn(const GateInput& input) { return std::make_unique<ZoneBalanceTurn>(input); }

}  // namespace nodetide::gates
