#include <algorithm>
#include "messages/codec/digest.hpp"
#include "planning/scale_down/methods/methods.hpp"

namespace nodetide {

std::optional<Time> expiry_of(const Candidate& candidate) {
  const Duration age = candidate.policy.max_node_age;
  if (age == 0s) return std::nullopt;
  // Nodes of one age, in whatever groups, fall due at different times.
  const Duration longest_delay = std::min<Duration>(age / 20, 1h);
  const auto thousandths = static_cast<std::int64_t>(digest_of(candidate.node().name).value % 1000);
  return candidate.node().created + age + longest_delay * thousandths / 1000;
}

std::optional<Disruption> propose_expired(const Candidate& candidate) {
  if (candidate.now() < expiry_of(candidate).value_or(Time::max()) || candidate.is_unready()) return std::nullopt;
  return Disruption{.candidate = &candidate,
                    .reason = {Cause::Expired, "it is older than " + format_duration(candidate.policy.max_node_age)},
                    .replaceable = true};
}

}  // namespace nodetide
