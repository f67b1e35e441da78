#include "messages/group.hpp"

#include <algorithm>

namespace nodetide {

std::string node_key(std::string_view provider_id) {
  // Scale set instances end in a small number that every set reuses.
  if (provider_id.starts_with("azure://") && provider_id.find("virtualMachineScaleSets") != std::string_view::npos) {
    return std::string(provider_id);
  }
  return std::string(provider_id.substr(provider_id.rfind('/') + 1));
}

const Machine* Group::find(const MachineId& machine) const {
  const auto at = std::ranges::lower_bound(machines, machine, {}, &Machine::id);
  return at != machines.end() && at->id == machine ? &*at : nullptr;
}

int Group::alive() const {
  return static_cast<int>(std::ranges::count_if(machines, [](const Machine& m) { return !m.deleting; }));
}

int Group::marked() const {
  return static_cast<int>(
      std::ranges::count_if(machines, [](const Machine& m) { return !m.deleting && m.mark != Mark::None; }));
}

bool Group::is_leaving(const Machine& machine) const {
  return machine.deleting || (machine.mark != Mark::None && alive() - target >= marked());
}

}  // namespace nodetide
