#include "tools/nodetide/what_if/demand_scanner.hpp"

#include <algorithm>

#include "messages/codec/digest.hpp"

namespace nodetide::what_if {
namespace {

// A ReplicaSet replaces a pod as soon as it is deleted. Other controllers may wait until it is gone, and then a while.
constexpr Duration prompt_replacement = 10s;
constexpr Duration slow_replacement = 45s;

bool replaces_promptly(const Pod& pod) {
  const OwnerKind kind = pod.shape->owner.kind;
  return kind == OwnerKind::ReplicaSet || kind == OwnerKind::ReplicationController;
}

bool may_complete(const Pod& pod) { return !replaces_promptly(pod) && pod.shape->owner.kind != OwnerKind::StatefulSet; }

}  // namespace

PodKey key_of(const Pod& pod) { return digest_of(PodRef{pod.id(), pod.uid}).value; }

WorkloadKey workload_of(const PodShape& shape) {
  return digest_of(ObjectName{shape.namespace_name, shape.owner.name}).value;
}

bool is_demand(const Pod* pod) { return pod != nullptr && !pod->deleted && !pod->shape->daemon && !pod->shape->mirror; }

Shared<PodShape> lasting_shape(const Pod& pod) {
  if (std::ranges::none_of(pod.shape->claims, &ClaimUse::ephemeral)) return pod.shape;
  PodShape shape = *pod.shape;
  std::erase_if(shape.claims, [](const ClaimUse& claim) { return claim.ephemeral; });
  return seal(std::move(shape));
}

DemandScanner::DemandScanner(Playback& playback) : playback_(playback) {
  for (const Shared<Pod>& pod : playback.objects().list<Pod>(Source::Pods)) arrive(*pod);
  playback.objects().listen([this](const simulated::Change& seen) {
    const Pod* old = seen.was<Pod>();
    const Pod* pod = seen.is<Pod>();
    if (old != nullptr && pod != nullptr && old->uid == pod->uid) {
      change(*old, *pod);
      return;
    }
    if (old != nullptr) leave(*old);
    if (pod != nullptr) arrive(*pod);
  });
}

void DemandScanner::arrive(const Pod& pod) {
  if (!is_demand(&pod)) return;
  const PodKey key = key_of(pod);
  Life& life = lives_[key] = {.founder = key};
  if (!pod.node.empty()) life.bound = playback_.now();
  const auto found = vacancies_.find(lasting_shape(pod)->digest);
  if (found == vacancies_.end()) return;
  std::deque<Vacancy>& open = found->second;
  while (!open.empty() && open.front().until < playback_.now()) open.pop_front();
  if (open.empty()) return;
  hindsight_.heirs[open.front().pod] = key;
  life.founder = open.front().founder;
  open.pop_front();
}

void DemandScanner::change(const Pod& old, const Pod& pod) {
  const auto found = lives_.find(key_of(pod));
  if (found == lives_.end()) return;
  Life& life = found->second;
  const Time now = playback_.now();
  if (!pod.node.empty() && !life.bound) life.bound = now;
  if (!old.started && pod.started && pod.ready && life.bound && !may_complete(pod)) {
    hindsight_.pod_times[workload_of(*pod.shape)].start = now - *life.bound;
  }
  if (!pod.deleted || life.told_to_stop) return;
  life.told_to_stop = now;
  const Duration grace = std::clamp<Duration>(*pod.deleted - now, 0s, 1h);
  vacate(pod, life, replaces_promptly(pod) ? prompt_replacement : grace + slow_replacement);
}

void DemandScanner::leave(const Pod& pod) {
  const auto entry = lives_.extract(key_of(pod));
  if (entry.empty()) return;
  const Life& life = entry.mapped();
  const Time now = playback_.now();
  const Shared<Node> node = playback_.objects().node(pod.node);
  if (life.told_to_stop) {
    if (node && node->ready) hindsight_.pod_times[workload_of(*pod.shape)].stop = now - *life.told_to_stop;
  } else if (may_complete(pod) && life.bound && node && node->ready) {
    hindsight_.run_times[life.founder] = now - *life.bound;
  } else {
    vacate(pod, life, replaces_promptly(pod) ? prompt_replacement : slow_replacement);
  }
}

void DemandScanner::vacate(const Pod& pod, const Life& life, Duration patience) {
  const Time now = playback_.now();
  if (now >= next_sweep_) {
    std::erase_if(vacancies_,
                  [&](const auto& entry) { return entry.second.empty() || entry.second.back().until < now; });
    next_sweep_ = now + 10min;
  }
  if (pod.shape->owner.kind == OwnerKind::None) return;
  vacancies_[lasting_shape(pod)->digest].push_back({key_of(pod), life.founder, now + patience});
}

}  // namespace nodetide::what_if
