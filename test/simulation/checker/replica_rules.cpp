#include "test/simulation/checker/replica_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace nodetide::checking {
namespace {

// The documented limit on the wait for an evicted replica's replacement.
constexpr Duration longest_replica_wait = 10min;

bool serves(const Pod* pod) { return pod != nullptr && pod->ready && !pod->deleted; }

// The objects alone show that a removal is evicting it.
bool shows_as_moving(const View& view, const Pod& pod) {
  const Shared<Pod>* seen = view.pods.find(pod.id());
  const Shared<Node>* node = view.nodes.find(pod.node);
  return seen != nullptr && (*seen)->uid == pod.uid && (*seen)->deleted && node != nullptr && (*node)->marks.intent;
}

}  // namespace

ReplicaRules::WorkloadKey ReplicaRules::key_of(const PodShape& shape) {
  std::string name = shape.owner.name;
  const std::string* hash = shape.labels.find(std::string_view("pod-template-hash"));
  if (shape.owner.kind == OwnerKind::ReplicaSet && hash != nullptr && name.ends_with("-" + *hash))
    name.resize(name.size() - hash->size() - 1);
  return {shape.namespace_name, shape.owner.kind, name};
}

bool ReplicaRules::is_replica(const Pod& pod) const {
  const PodShape& shape = *pod.shape;
  return shape.owner.kind != OwnerKind::None && shape.owner.kind != OwnerKind::Job && !shape.daemon &&
         shape.priority >= context_.settings.expendable_below;
}

void ReplicaRules::witness(const simulated::Happening& happening) {
  const auto take_command = [&](const simulated::Issued& issued) {
    if (const auto* order = std::get_if<EvictPods>(&issued.command->action)) take_order(issued.command->id, *order);
  };
  const auto take_landing = [&](const simulated::Landed& landed) {
    const auto* write = std::get_if<simulated::EvictionWrite>(&landed.call);
    for (Move& move : moves_)
      move.landed = move.landed || (write != nullptr && write->eviction.pod.uid == move.pod->uid);
  };
  const auto take_events = [&](const simulated::Taken& taken) {
    for (const Event& event : taken.events) {
      if (const auto* result = std::get_if<CommandResult>(&event)) take_result(*result);
    }
  };
  // Allowance: what a process or an actor knew dies with it, and only what the objects show is left.
  const auto take_crash = [&](const simulated::Crashed& crashed) {
    if (crashed.actor.role == Role::ScaleDown) forget({});
    if (crashed.actor.role == Role::Actuator) forget(NodeName(crashed.actor.name));
  };
  std::visit(
      Overloaded{take_command, take_landing, take_events, take_crash, [&](const simulated::Started&) { forget({}); },
                 [&](const simulated::Change& change) { take_change(change); }, [](const auto&) {}},
      happening);
}

// An empty name stands for all nodes.
void ReplicaRules::forget(const NodeName& node) {
  for (Move& move : moves_) move.forgotten = move.forgotten || node.empty() || move.pod->node == node;
}

void ReplicaRules::take_order(const CommandId& command, const EvictPods& order) {
  std::erase_if(moves_, [&](const Move& move) {
    if (!move.landed) return context_.process_now() > move.command.issued + command_lifetime;
    return context_.world.now() + context_.slack() > move.ordered + longest_replica_wait;
  });
  std::vector<Shared<Pod>> evicted;
  for (const Eviction& eviction : order.evictions) {
    const Shared<Pod> pod = context_.world.objects.pod(eviction.pod.id);
    if (!pod || pod->uid != eviction.pod.uid || pod->deleted || !is_replica(*pod)) continue;
    std::erase_if(moves_, [&](const Move& move) { return move.pod->uid == pod->uid; });
    moves_.push_back({pod, context_.world.now(), command});
    evicted.push_back(pod);
  }
  for (const Shared<Pod>& pod : evicted) check_eviction(*pod);
}

void ReplicaRules::take_result(const CommandResult& result) {
  std::erase_if(moves_, [&](const Move& move) { return move.command == result.command && !move.landed; });
}

void ReplicaRules::take_change(const simulated::Change& change) {
  const Pod* pod = change.is<Pod>();
  if (pod == nullptr || moves_.empty() || !serves(pod) || serves(change.was<Pod>())) return;
  // Allowance: nothing says which pod replaces which, so any replica that turns ready ends a move.
  const auto ended = std::ranges::find_if(
      moves_, [&](const Move& move) { return move.landed && key_of(*move.pod->shape) == key_of(*pod->shape); });
  if (ended != moves_.end()) moves_.erase(ended);
}

// A ready replica of the same workload that nodetide does not know to be going.
bool ReplicaRules::is_spare(const Pod& other, const Pod& evicted) const {
  const auto is_its = [&](const Move& move) { return !move.forgotten && move.pod->uid == other.uid; };
  return serves(&other) && key_of(*other.shape) == key_of(*evicted.shape) && std::ranges::none_of(moves_, is_its);
}

// An evicted pod of a workload that has been scaled down since gets no replacement.
bool ReplicaRules::is_short(const WorkloadKey& workload) const {
  return std::ranges::any_of(context_.world.objects.list<Pod>(Source::Pods), [&](const Shared<Pod>& pod) {
    if (pod->ready && !pod->deleted) return false;
    // A StatefulSet makes the replacement only once the evicted pod is gone.
    const bool comes_back =
        pod->shape->owner.kind == OwnerKind::StatefulSet && context_.world.workloads.replicas_expected(*pod) > 1;
    return key_of(*pod->shape) == workload && (!pod->deleted || comes_back);
  });
}

std::string ReplicaRules::objection_to(const Pod& pod, const View& view) const {
  const Shared<Pod>* seen = view.pods.find(pod.id());
  if (seen == nullptr || !serves(seen->get())) return "";
  if (std::ranges::any_of(view.pods, [&](const auto& entry) { return is_spare(*entry.second, pod); })) return "";
  const WorkloadKey workload = key_of(*pod.shape);
  for (const Move& move : moves_) {
    if (move.pod->uid == pod.uid || key_of(*move.pod->shape) != workload) continue;
    if ((move.forgotten && !shows_as_moving(view, *move.pod)) || (move.landed && !is_short(workload))) continue;
    return fmt::format("pod {} was evicted as the last ready replica, while pod {} was moving", pod.id().text(),
                       move.pod->id().text());
  }
  return "";
}

void ReplicaRules::check_eviction(const Pod& pod) {
  const auto is_left = [&](const Shared<Pod>& other) { return is_spare(*other, pod); };
  if (!serves(&pod) || std::ranges::any_of(context_.world.objects.list<Pod>(Source::Pods), is_left)) return;
  context_.judge(11, decision_beats, [&](const View& view) { return objection_to(pod, view); });
}

}  // namespace nodetide::checking
