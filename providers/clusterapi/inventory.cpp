#include "providers/clusterapi/inventory.hpp"

namespace nodetide::clusterapi {
namespace {

template <class Index, class Member>
void unlink(Index& index, const Ref& owner, const Member& member) {
  const auto found = index.find(owner);
  if (found == index.end()) return;
  found->second.erase(member);
  if (found->second.empty()) index.erase(found);
}

bool lies_in(const ObjectName& name, const std::string& namespace_name) {
  return namespace_name.empty() || name.namespace_name == namespace_name;
}

}  // namespace

void Inventory::put(Scalable object) {
  const Ref ref = object.ref;
  erase(ref);
  if (object.owner) {
    sets_by_owner_[*object.owner].insert(ref);
    touched_.through_members.insert(*object.owner);
  } else {
    touched_.directly.insert(ref);
  }
  scalables_[ref] = share(std::move(object));
}

void Inventory::put(MachineObject object) {
  const auto known = machine_owners_.find(object.name);
  if (known != machine_owners_.end() && *machines_by_owner_[known->second][object.name.name] == object) return;
  erase(Ref{Kind::Machine, object.name});
  if (!object.owner) return;
  const Ref owner = *object.owner;
  machine_owners_[object.name] = owner;
  Shared<MachineObject>& slot = machines_by_owner_[owner][object.name.name];
  slot = share(std::move(object));
  touch_through(owner);
}

void Inventory::put(const TemplateKind& kind, TemplateStatus status) {
  Shared<TemplateStatus>& slot = templates_[{kind, status.name}];
  if (slot && *slot == status) return;
  touch_users_of(kind, status.name);
  slot = share(std::move(status));
}

void Inventory::erase(const Ref& ref) {
  if (ref.kind == Kind::Machine) {
    const auto found = machine_owners_.find(ref.name);
    if (found == machine_owners_.end()) return;
    unlink(machines_by_owner_, found->second, ref.name.name);
    touch_through(found->second);
    machine_owners_.erase(found);
    return;
  }
  const auto found = scalables_.find(ref);
  if (found == scalables_.end()) return;
  if (const std::optional<Ref>& owner = found->second->owner) {
    unlink(sets_by_owner_, *owner, ref);
    touched_.through_members.insert(*owner);
  } else {
    touched_.directly.insert(ref);
  }
  scalables_.erase(found);
}

void Inventory::erase(const TemplateKind& kind, const ObjectName& name) {
  if (templates_.erase({kind, name}) > 0) touch_users_of(kind, name);
}

std::vector<ObjectName> Inventory::names(Kind kind, const std::string& namespace_name) const {
  std::vector<ObjectName> names;
  if (kind == Kind::Machine) {
    for (const auto& [name, owner] : machine_owners_) {
      if (lies_in(name, namespace_name)) names.push_back(name);
    }
  }
  for (const auto& [ref, object] : scalables_) {
    if (ref.kind == kind && lies_in(ref.name, namespace_name)) names.push_back(ref.name);
  }
  return names;
}

std::vector<ObjectName> Inventory::names(const TemplateKind& kind, const std::string& namespace_name) const {
  std::vector<ObjectName> names;
  for (const auto& [key, status] : templates_) {
    if (key.first == kind && lies_in(key.second, namespace_name)) names.push_back(key.second);
  }
  return names;
}

Shared<Scalable> Inventory::find(const Ref& ref) const {
  const auto found = scalables_.find(ref);
  return found != scalables_.end() ? found->second : Shared<Scalable>();
}

Shared<TemplateStatus> Inventory::template_of(const Scalable& group) const {
  const auto found = templates_.find(
      {group.machine.infrastructure, {group.ref.name.namespace_name, group.machine.infrastructure_name}});
  return found != templates_.end() ? found->second : Shared<TemplateStatus>();
}

Family Inventory::family_of(Shared<Scalable> group) const {
  Family family{.group = std::move(group)};
  family.infrastructure = template_of(*family.group);
  add_machines_of(family.group->ref, family);
  if (const auto sets = sets_by_owner_.find(family.group->ref); sets != sets_by_owner_.end()) {
    for (const Ref& set : sets->second) {
      family.sets.push_back(find(set));
      add_machines_of(set, family);
    }
  }
  return family;
}

void Inventory::touch_through(const Ref& member) {
  // If the owner is not known yet, its group is noted as changed when the owner arrives.
  if (const Shared<Scalable> object = find(member)) touched_.through_members.insert(object->owner.value_or(member));
}

void Inventory::touch_users_of(const TemplateKind& kind, const ObjectName& name) {
  for (const auto& [ref, object] : scalables_) {
    if (object->owner || ref.name.namespace_name != name.namespace_name) continue;
    if (object->machine.infrastructure_name == name.name && object->machine.infrastructure == kind) {
      touched_.directly.insert(ref);
    }
  }
}

void Inventory::add_machines_of(const Ref& owner, Family& family) const {
  const auto found = machines_by_owner_.find(owner);
  if (found == machines_by_owner_.end()) return;
  for (const auto& [name, machine] : found->second) family.machines.push_back(machine);
}

}  // namespace nodetide::clusterapi
