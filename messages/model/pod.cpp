#include "messages/model/pod.hpp"

#include "messages/codec/digest.hpp"

namespace nodetide {
namespace {

std::optional<Time> protection_end(const Pod& pod) {
  const Duration length = pod.shape->do_not_disrupt.value_or(0s);
  if (length == 0s || !pod.start_time) return std::nullopt;
  return *pod.start_time + std::min<Duration>(length, 24h * 365 * 100);
}

bool is_protected_from_disruption(const Pod& pod, Time now) {
  return pod.shape->do_not_disrupt && !pod.deleted && now < protection_end(pod).value_or(Time::max());
}

}  // namespace

Shared<PodShape> seal(PodShape shape) {
  shape.digest = {};
  shape.digest = stored_digest_of(shape);
  return share(std::move(shape));
}

std::vector<ObjectName> device_claims_of(const Pod& pod) {
  std::vector<ObjectName> claims;
  for (const auto& [entry, name] : pod.own_claims) claims.push_back({pod.shape->namespace_name, name});
  for (const DeviceClaimUse& use : pod.shape->device_claims) {
    if (!use.shared.empty()) claims.push_back({pod.shape->namespace_name, use.shared});
  }
  return claims;
}

std::optional<Time> overdue_at(const Pod& pod) {
  if (!pod.deleted) return std::nullopt;
  // The cap keeps an absurd grace period from overflowing the sum.
  return *pod.deleted + std::min<Duration>(pod.shape->grace, 24h * 365) + 30s;
}

std::optional<Reason> eviction_ban(const Pod& pod, Time now) {
  const PodShape& shape = *pod.shape;
  const auto ban = [&](std::string_view what, std::optional<Time> until = {}) {
    return Reason{Cause::NotSafeToEvict, "pod " + pod.id().text() + " " + std::string(what), until};
  };
  if (shape.safe_to_evict == SafeToEvict::No) return ban("is annotated safe-to-evict=false");
  if (shape.safe_to_evict == SafeToEvict::Unclear)
    return ban("has an unclear safe-to-evict annotation, which counts as false");
  if (!is_protected_from_disruption(pod, now)) return std::nullopt;
  return ban("is annotated karpenter.sh/do-not-disrupt", protection_end(pod));
}

bool holds_node(const Pod& pod, std::int32_t expendable_below, Time now) {
  const PodShape& shape = *pod.shape;
  // Karpenter lets DaemonSet and mirror pods protect their node too.
  if (is_protected_from_disruption(pod, now)) return true;
  if (shape.daemon || shape.mirror) return false;
  if (const auto overdue = overdue_at(pod); overdue && now >= *overdue) return false;
  const bool protected_pod =
      (shape.safe_to_evict != SafeToEvict::Unset && shape.safe_to_evict != SafeToEvict::Yes) || shape.unsupported;
  return protected_pod || shape.priority >= expendable_below;
}

}  // namespace nodetide
