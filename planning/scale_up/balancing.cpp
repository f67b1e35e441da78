#include "planning/scale_up/balancing.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "messages/codec/digest.hpp"

namespace nodetide {
namespace {

// `ratio` gives each resource's tolerance, as a share of the larger amount.
template <class Ratio>
bool within(const Resources& left, const Resources& right, const Ratio& ratio) {
  bool close = true;
  const auto compare = [&](std::string_view name, std::int64_t) {
    const auto a = static_cast<double>(left.get(name));
    const auto b = static_cast<double>(right.get(name));
    close = close && std::abs(a - b) <= ratio(name) * std::max(a, b);
  };
  left.for_each(compare);
  right.for_each(compare);
  return close;
}

Resources free_room(const NodeTemplate& node_template) {
  Resources room = node_template.node.allocatable;
  for (const Shared<Pod>& pod : node_template.pods) room -= pod->shape->requests;
  return room;
}

Labels distinguishing_labels(Labels labels, const BalanceSettings& settings) {
  constexpr auto always_ignored = std::to_array<std::string_view>(
      {hostname_label, zone_label, "topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/zone",
       "failure-domain.beta.kubernetes.io/region", "beta.kubernetes.io/fluentd-ds-ready", "kops.k8s.io/instancegroup",
       // These repeat stable labels, and a template may or may not have them.
       "beta.kubernetes.io/arch", "beta.kubernetes.io/os", "beta.kubernetes.io/instance-type"});
  for (const std::string_view key : always_ignored) labels.erase(key);
  for (const std::string& key : settings.ignored_labels) labels.erase(key);
  return labels;
}

}  // namespace

bool similar(const NodeTemplate& left, const NodeTemplate& right, const BalanceSettings& settings) {
  const Node& a = left.node;
  const Node& b = right.node;
  if (!settings.only_labels.empty()) {
    return std::ranges::all_of(settings.only_labels, [&](const std::string& key) {
      const std::string* first = a.labels.find(key);
      const std::string* second = b.labels.find(key);
      return first != nullptr && second != nullptr && *first == *second;
    });
  }
  const auto close = [&](Resources one, Resources other, const auto& ratio) {
    if (left.disk_unknown || right.disk_unknown) one.storage_bytes = other.storage_bytes = 0;
    return within(one, other, ratio);
  };
  return close(a.capacity, b.capacity,
               [&](std::string_view name) { return name == "memory" ? settings.memory_ratio : 0.0; }) &&
         close(a.allocatable, b.allocatable, [&](std::string_view) { return settings.allocatable_ratio; }) &&
         close(free_room(left), free_room(right), [&](std::string_view) { return settings.free_ratio; }) &&
         distinguishing_labels(a.labels, settings) == distinguishing_labels(b.labels, settings);
}

Digest similarity_key(const NodeTemplate& node_template, const BalanceSettings& settings) {
  if (!settings.only_labels.empty()) return {};
  return digest_of(node_template.node.capacity.millicores, distinguishing_labels(node_template.node.labels, settings));
}

}  // namespace nodetide
