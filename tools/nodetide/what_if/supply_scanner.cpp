#include "tools/nodetide/what_if/supply_scanner.hpp"

#include <algorithm>
#include <utility>

#include "messages/model/sorting.hpp"

namespace nodetide::what_if {
namespace {

using simulated::Boot;
using simulated::Calls;

// What a node gains later than this is somebody's edit, and no part of its startup.
constexpr Duration longest_startup = 15min;
// A node that was there at the start may have turned ready for the second time.
constexpr Duration longest_boot_before_start = 15min;
// The simulated run may scale up a little earlier than the recorded one did, and should hit the same outage.
constexpr Duration outage_margin = 30s;
constexpr Duration shortest_shortage = 1min;

// The taints that `early` still has, and the resources and labels that it still lacks, compared with `late`.
simulated::Startup startup_between(const Node& early, const Node& late) {
  simulated::Startup startup{.taints = lasting_taints(early)};
  for (const Taint& taint : late.taints) std::erase(startup.taints, taint);
  late.allocatable.for_each([&](std::string_view resource, std::int64_t /*amount*/) {
    if (early.allocatable.get(resource) == 0) startup.missing_resources.emplace_back(resource);
  });
  for (const auto& [key, value] : late.labels) {
    if (!early.labels.contains(key)) startup.missing_labels.push_back(key);
  }
  return startup;
}

std::size_t devices_in(const DevicePools& pools) {
  std::size_t count = 0;
  for (const Shared<DevicePool>& pool : pools) count += pool->problem ? 0 : pool->devices.size();
  return count;
}

}  // namespace

std::vector<Taint> lasting_taints(const Node& node) {
  std::vector<Taint> taints = node.taints;
  std::erase_if(taints, [](const Taint& taint) {
    return taint.key == deletion_taint_key || taint.key == candidate_taint_key ||
           taint.key.starts_with("node.kubernetes.io/");
  });
  return taints;
}

GroupId SupplyHindsight::group_of(const Node& node) const {
  const auto found = members.find({node.name, node.uid});
  return found != members.end() ? found->second : GroupId{};
}

SupplyScanner::SupplyScanner(Playback& playback) : playback_(playback), start_(playback.now()) {
  for (const Shared<DeviceSlice>& slice : playback.objects().list<DeviceSlice>(Source::DeviceSlices))
    observe_slice(slice->id.name, slice);
  for (const Shared<Node>& node : playback.objects().list<Node>(Source::Nodes)) observe_node(*node);
  for (const Shared<Group>& group : playback.objects().list<Group>(Source::Groups)) observe_group(nullptr, *group);
  playback.objects().listen([this](const simulated::Change& change) {
    if (const auto* group = change.is<Group>()) observe_group(change.was<Group>(), *group);
    if (change.source == Source::DeviceSlices)
      observe_slice(change.name.name, playback_.objects().find<DeviceSlice>(change.source, change.name));
    if (const auto* node = change.is<Node>()) {
      observe_node(*node);
    } else if (const auto* old = change.was<Node>()) {
      nodes_[{old->name, old->uid}].gone = playback_.now();
    }
  });
  playback.on_command = [this](const Command& command) {
    const auto* resize = std::get_if<Resize>(&command.action);
    if (resize != nullptr && resize->to > resize->from) increases_[command.id] = resize->group;
  };
  playback.on_event = [this](const Event& event) {
    if (const auto* result = std::get_if<CommandResult>(&event)) observe_result(*result);
  };
}

// Timestamps hold whole seconds, so the time of a fresh event is the better one.
Time SupplyScanner::dated(std::optional<Time> stamp) const {
  return stamp && playback_.now() - *stamp > 2s ? *stamp : playback_.now();
}

void SupplyScanner::observe_node(const Node& node) {
  const NodeId id{node.name, node.uid};
  NodeLife& life = nodes_[id];
  nodes_by_name_[node.name] = id;
  note_devices(node.name);
  if (life.key.empty() && !node.provider_id.empty()) {
    life.key = node_key(node.provider_id);
    nodes_by_key_[life.key] = id;
  }
  if (!node.ready) return;
  if (!life.ready) {
    life.ready = life.started_at = dated(node.first_ready);
    life.when_ready = life.started = share(node);
    return;
  }
  if (playback_.now() - *life.ready > longest_startup) return;
  const simulated::Startup gained = startup_between(*life.started, node);
  if (gained.taints.empty() && gained.missing_resources.empty() && gained.missing_labels.empty()) return;
  life.started = share(node);
  life.started_at = playback_.now();
}

void SupplyScanner::observe_slice(const std::string& name, const Shared<DeviceSlice>& slice) {
  for (const NodeName& node : catalog_.set_slice(name, slice)) note_devices(node);
}

void SupplyScanner::note_devices(const NodeName& name) {
  const auto id = nodes_by_name_.find(name);
  if (id == nodes_by_name_.end()) return;
  NodeLife& life = nodes_.at(id->second);
  DevicePools pools = catalog_.local_pools(name);
  if (devices_in(pools) <= devices_in(life.devices)) return;
  life.devices = std::move(pools);
  life.published_at = playback_.now();
}

Shared<Node> SupplyScanner::NodeLife::equipped() const {
  if (!started || devices.empty()) return started;
  Node node = *started;
  node.devices = share(NodeDevices{devices});
  return share(std::move(node));
}

void SupplyScanner::observe_group(const Group* old, const Group& group) {
  const Time now = playback_.now();
  GroupLife& life = groups_[group.id];
  priced_ = priced_ || group.prices != Prices{};
  life.provision_time = group.options.provision_time.value_or(playback_.opening().settings.nodes.provision_time);
  if (old != nullptr) {
    for (const Machine& machine : old->machines) {
      MachineLife& seen = life.machines[machine.id];
      seen.last_seen = now;
      seen.present = false;
    }
  }
  for (const Machine& machine : group.machines) {
    const auto [at, fresh] = life.machines.try_emplace(machine.id, MachineLife{.asked = dated(machine.created)});
    MachineLife& seen = at->second;
    seen.present = true;
    seen.joined = seen.joined || machine.joined;
    if (!machine.node_key.empty()) seen.key = machine.node_key;
    if (!machine.node.empty()) seen.node = machine.node;
    if (machine.failure && !seen.failed) seen.failed = now;
    if (machine.deleting && !seen.deleting) seen.deleting = now;
    if (fresh) note_delivery(life);
  }
  note_shortfall(life, group);
}

void SupplyScanner::note_delivery(GroupLife& life) const {
  end_shortage(life, playback_.now());
  if (!life.sold_out) return;
  life.sold_out->until = std::max(life.sold_out->from, playback_.now() - outage_margin);
  life.outages.push_back(*life.sold_out);
  life.sold_out.reset();
}

void SupplyScanner::note_shortfall(GroupLife& life, const Group& group) const {
  const Time now = playback_.now();
  if (group.shortage && !life.sold_out)
    life.sold_out = {.from = life.short_since.value_or(now) - outage_margin, .shortage = group.shortage.why()};
  if (life.sold_out) {
    life.short_since.reset();
  } else if (group.alive() >= group.target) {
    end_shortage(life, now);
  } else if (!life.short_since) {
    life.short_since = now;
  }
}

void SupplyScanner::end_shortage(GroupLife& life, Time until) const {
  const std::optional<Time> since = std::exchange(life.short_since, std::nullopt);
  if (!since || playback_.now() - *since < std::min(shortest_shortage, life.provision_time / 2)) return;
  life.outages.push_back({.from = *since - outage_margin, .until = until});
}

void SupplyScanner::observe_result(const CommandResult& result) {
  const auto increase = increases_.extract(result.command);
  if (increase.empty() || result.outcome == Outcome::Refused) return;
  GroupLife& life = groups_[increase.mapped()];
  const Time issued = result.command.issued;
  if (result.outcome != Outcome::Done && !life.failing_calls) {
    // A call that hangs is known by the time that its answer takes.
    const bool hung = result.outcome == Outcome::Unknown || playback_.now() - issued > command_lifetime / 2;
    life.failing_calls = {.from = issued - outage_margin, .calls = hung ? Calls::Hang : Calls::Fail};
  } else if (result.outcome == Outcome::Done && life.failing_calls) {
    Outage outage = *life.failing_calls;
    outage.until = issued - std::min(outage_margin, (issued - outage.from - outage_margin) / 2);
    life.outages.push_back(outage);
    life.failing_calls.reset();
  }
}

std::optional<Purchase> SupplyScanner::purchase_of(const GroupLife& group, const MachineLife& machine,
                                                   const NodeLife* node) const {
  if (node != nullptr && node->ready) {
    const Duration took = *node->ready - machine.asked;
    if (took <= 0s || (*node->ready < start_ && took > longest_boot_before_start)) return std::nullopt;
    Purchase purchase{machine.asked, Boot::Joins, took, node->equipped(),
                      startup_between(*node->when_ready, *node->started)};
    purchase.startup.time = node->started_at - *node->ready;
    // Of a node that was there at the start, nothing tells when it published.
    const Duration wait = node->published_at > start_ ? node->published_at - *node->ready : Duration{};
    purchase.startup.missing_devices = wait > 0s && wait <= longest_startup;
    if (purchase.startup.missing_devices) purchase.startup.time = std::max(purchase.startup.time, wait);
    return purchase;
  }
  if (machine.asked < start_ - group.provision_time || (machine.joined && node == nullptr)) return std::nullopt;
  if (machine.failed) return Purchase{machine.asked, Boot::Fails, *machine.failed - machine.asked};
  // A machine that was deleted early, or is still new, is no evidence of a failure.
  const Time end = machine.deleting.value_or(machine.present ? playback_.now() : machine.last_seen);
  if (end - machine.asked < group.provision_time * 9 / 10) return std::nullopt;
  return Purchase{machine.asked, node != nullptr ? Boot::NeverReady : Boot::NeverJoins,
                  std::min<Duration>(1min, group.provision_time / 2)};
}

GroupPast SupplyScanner::past_of(const GroupId& id, GroupLife& life, SupplyHindsight& hindsight) const {
  end_shortage(life, Time::max());
  GroupPast past{.outages = life.outages};
  if (life.failing_calls) past.outages.push_back(*life.failing_calls);
  if (life.sold_out) past.outages.push_back(*life.sold_out);
  std::vector<Duration> deletions;
  for (const auto& [machine_id, machine] : life.machines) {
    const NodeId* node_id = nullptr;
    if (const auto named = nodes_by_name_.find(machine.node); named != nodes_by_name_.end()) node_id = &named->second;
    if (const auto keyed = nodes_by_key_.find(machine.key); keyed != nodes_by_key_.end()) node_id = &keyed->second;
    const NodeLife* node = node_id != nullptr ? &nodes_.at(*node_id) : nullptr;
    if (std::optional<Purchase> purchase = purchase_of(life, machine, node))
      past.purchases.push_back(*std::move(purchase));
    if (node == nullptr) continue;
    hindsight.members[*node_id] = id;
    if (node->started && (!past.sample || (!past.sample->devices && !node->devices.empty())))
      past.sample = node->equipped();
    if (machine.deleting && node->gone) deletions.push_back(std::max<Duration>(*node->gone - *machine.deleting, 0s));
  }
  stable_sort_by(past.purchases, &Purchase::asked);
  std::ranges::sort(deletions);
  if (!deletions.empty()) past.delete_time = deletions[deletions.size() / 2];
  return past;
}

SupplyHindsight SupplyScanner::finish() {
  SupplyHindsight hindsight{.priced = priced_};
  for (auto& [id, life] : groups_) hindsight.groups[id] = past_of(id, life, hindsight);
  return hindsight;
}

}  // namespace nodetide::what_if
