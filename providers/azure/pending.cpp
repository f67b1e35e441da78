#include "providers/azure/pending.hpp"

#include <algorithm>

#include "messages/commands.hpp"

namespace nodetide::azure {
namespace {

constexpr Duration longest_operation = 30min;

}  // namespace

void Pending::add(const GroupId& group, Operation operation, const MachineId& machine) {
  const std::lock_guard lock(mutex_);
  Writes& writes = groups_[group];
  writes.failure.clear();
  if (machine.empty()) writes.shortage.reset();
  if (!operation.over) writes.running[++serial_] = {std::move(operation), machine, uptime()};
}

// False once there is nothing more to learn of it.
bool Pending::look(const GroupId& group, Write& write, const cloud::Caller& caller) {
  bool followed = !write.operation.address.empty();
  try {
    followed = followed && status_.attempt(group.value, [&] {
      manager_.follow(write.operation, caller.within(cloud::optional_call_timeout));
    });
  } catch (const CallError& error) {
    // The machines can be read without it.
    if (error.failure() == CallFailure::Throttled) throw;
  }
  return !write.operation.over && uptime() < write.sent + (followed ? longest_operation : write_lifetime);
}

void Pending::follow(const GroupId& group, const cloud::Caller& caller) {
  std::unique_lock lock(mutex_);
  const std::map<std::uint64_t, Write> running = groups_[group].running;
  for (auto [serial, write] : running) {
    lock.unlock();
    const bool goes_on = look(group, write, caller);
    lock.lock();
    Writes& writes = groups_[group];
    // Another reader may have seen its end meanwhile.
    if (writes.running.erase(serial) == 0) continue;
    if (goes_on) writes.running[serial] = write;
    const std::optional<Fault>& fault = write.operation.fault;
    if (!fault) continue;
    if (fault->shortage) {
      writes.shortage = {fault->text, caller.now()};
    } else if (!write.machine.empty()) {
      writes.failure = "deleting machine " + write.machine.value + " failed with " + fault->text;
    } else if (fault->code != "OperationPreempted") {
      writes.failure = "changing its size failed with " + fault->text;
    }
  }
}

void Pending::apply(cloud::Description& description) {
  Group& group = description.group;
  const std::lock_guard lock(mutex_);
  Writes& writes = groups_[group.id];
  std::set<MachineId> going;
  for (const auto& [serial, write] : writes.running) {
    if (write.machine.empty()) {
      description.launching = true;
    } else {
      going.insert(write.machine);
    }
  }
  for (Machine& machine : group.machines) {
    machine.deleting = machine.deleting || going.contains(machine.id);
    if (machine.deleting) going.insert(machine.id);
  }
  std::erase_if(writes.discounted, [&](const MachineId& id) { return !going.contains(id); });
  const int surplus = std::max(0, group.target - group.alive());
  if (surplus == 0) writes.discounted = going;
  const int counted = std::min(surplus, static_cast<int>(going.size() - writes.discounted.size()));
  group.target -= counted;
  // Whether a new capacity would then bring the deleted machines back, or be lowered for them, is not defined.
  if (counted > 0) group.cannot_grow = "Azure still counts a machine that is being deleted";
  description.launching = description.launching && group.alive() < group.target;
  description.busy = description.busy || !writes.running.empty();
  if (!description.shortage) description.shortage = writes.shortage;
  if (!writes.failure.empty()) description.notices.push_back(writes.failure);
}

}  // namespace nodetide::azure
