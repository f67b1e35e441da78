#include "messages/pod.hpp"

#include "messages/digest.hpp"

namespace nodetide {

Shared<PodShape> seal(PodShape shape) {
  shape.digest = {};
  shape.digest = digest_of(shape);
  return share(std::move(shape));
}

std::optional<Time> overdue_at(const Pod& pod) {
  if (!pod.deleted) return std::nullopt;
  // The cap keeps an absurd grace period from overflowing the sum.
  return *pod.deleted + std::min<Duration>(pod.shape->grace, 24h * 365) + 30s;
}

bool holds_node(const Pod& pod, std::int32_t expendable_below, Time now) {
  const PodShape& shape = *pod.shape;
  if (shape.daemon || shape.mirror) return false;
  if (const auto overdue = overdue_at(pod); overdue && now >= *overdue) return false;
  const bool protected_pod = shape.safe_to_evict == SafeToEvict::No ||
                             shape.safe_to_evict == SafeToEvict::OnCompletion || !shape.doubt.empty();
  return protected_pod || shape.priority >= expendable_below;
}

}  // namespace nodetide
