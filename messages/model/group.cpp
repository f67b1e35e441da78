#include "messages/model/group.hpp"

#include <algorithm>

#include "messages/model/zone_sizes.hpp"

namespace nodetide {

std::string node_key(std::string_view provider_id) {
  std::string id(provider_id);
  // ZONE/NAME, since an instance's name is unique only within its zone. A project has both an id and a number.
  if (constexpr std::string_view gce = "gce://"; id.starts_with(gce)) return id.substr(id.find('/', gce.size()) + 1);
  if (id.starts_with("azure://")) {
    // Azure's replies and its nodes spell the same id in different cases.
    for (char& c : id) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    // Scale set instances end in a small number that every set reuses.
    if (id.find("virtualmachinescalesets") != std::string::npos) return id;
  }
  return id.substr(id.rfind('/') + 1);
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

bool Group::would_unbalance(const Machine& machine, const std::vector<MachineId>& others) const {
  ZoneSizes zones(*this);
  for (const MachineId& id : others) {
    if (const Machine* other = find(id); other != nullptr && !other->deleting) zones.remove(other->zone);
  }
  return !zones.is_fullest(machine.zone);
}

}  // namespace nodetide
