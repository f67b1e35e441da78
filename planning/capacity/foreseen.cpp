#include "planning/capacity/foreseen.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/codec/digest.hpp"

namespace nodetide {

void add_foreseen_pods(std::vector<UnboundPod>& pods, const Shared<PodShape>& shape, int count, Time seen, int first) {
  std::string stem = shape->owner.name;
  std::ranges::replace(stem, ' ', '-');
  for (int number = first; number < first + count; ++number) {
    // No real pod's name has a '#'.
    std::string name = fmt::format("{}#{}", stem, number + 1);
    Uid uid(fmt::format("~{}/{}", shape->namespace_name, name));
    pods.push_back({share(Pod{.name = std::move(name),
                              .uid = std::move(uid),
                              .shape = shape,
                              .scheduling = Scheduling::Unschedulable,
                              .created = seen}),
                    seen});
  }
}

Shared<PodShape> spare_shape(PodShape shape, const std::string& owner, const Settings& settings) {
  const Labels own{{std::string(spare_label), std::to_string(digest_of(shape.namespace_name, owner).value)}};
  const auto selects_itself = [&](const auto& rule) { return rule.selector && rule.selector->matches(shape.labels); };
  const auto turn_inward = [&](auto& rule) {
    if (selects_itself(rule)) rule.selector = LabelSelector::equal_to(own);
  };
  // It must also avoid the real replicas, as they would avoid each other.
  for (std::size_t index = 0, terms = shape.anti_affinity.size(); index < terms; ++index) {
    if (!selects_itself(shape.anti_affinity[index])) continue;
    shape.anti_affinity.push_back(
        {.selector = LabelSelector::equal_to(own), .topology_key = shape.anti_affinity[index].topology_key});
  }
  std::ranges::for_each(shape.affinity, turn_inward);
  std::ranges::for_each(shape.spread, turn_inward);
  // Each new replica would get volumes of its own.
  std::erase_if(shape.claims,
                [&](const ClaimUse& use) { return use.ephemeral || shape.owner.kind == OwnerKind::StatefulSet; });
  shape.labels = own;
  shape.owner = {OwnerKind::Other, owner};
  shape.priority = std::max(shape.priority, settings.expendable_below);
  shape.daemon = shape.mirror = false;
  shape.scale_up_delay = {};
  shape.request.clear();
  return seal(std::move(shape));
}

std::string wanted_by(const Pod& pod) {
  std::string owner = pod.shape->owner.name;
  if (!pod.shape->namespace_name.empty()) owner.insert(owner.find(' ') + 1, pod.shape->namespace_name + "/");
  return owner;
}

}  // namespace nodetide
