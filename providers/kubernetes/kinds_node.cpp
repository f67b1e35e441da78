#include <fmt/core.h>

#include <algorithm>

#include "messages/model/text.hpp"
#include "providers/kubernetes/kinds.hpp"
#include "providers/kubernetes/marks.hpp"

namespace nodetide::kubernetes {
namespace {

void read_node_annotation(std::string_view key, OnDemandJson value, Node& node, Metadata& metadata) {
  if (key == "cluster-autoscaler.kubernetes.io/scale-down-disabled") {
    // Whoever wrote "True" or "yes" wants to keep the node.
    const std::string_view text = trim(value.text());
    node.scale_down_disabled = !text.empty() && text != "false" && text != "False" && text != "FALSE";
  } else if (key == do_not_disrupt_annotation) {
    const std::string_view text = value.text();
    node.do_not_disrupt = text == "true";
    if (node.do_not_disrupt) return;
    metadata.warnings.push_back(
        fmt::format(R"(its annotation {} is "{:.40}", which protects nothing; write true, or remove it)", key, text));
  } else if (key.starts_with("delay-deletion.cluster-autoscaler.kubernetes.io/")) {
    node.deletion_delayed = true;
  } else if (key == idle_annotation) {
    node.marks.idle_since = parse_idle_mark(value.text());
  } else if (key == removal_annotation) {
    node.marks.intent = parse_removal_mark(value.text());
    if (node.marks.intent) return;
    node.unsupported =
        Impediment(fmt::format("its annotation {} is malformed or from a newer release; upgrade, or remove it", key));
  }
}

Time taint_time(const Taint& taint) {
  // Leaves room to add any delay.
  constexpr std::int64_t latest_seconds = std::int64_t{1} << 32;
  const std::int64_t seconds = parse_integer(taint.value).value_or(0);
  return seconds > 0 && seconds < latest_seconds ? Time(seconds * 1s) : Time{};
}

struct NodeHealth {
  bool ready = false;
  bool troubled = false;
  std::optional<Time> since;

  void note(const Condition& condition) {
    if (condition.type == "Ready") {
      ready = condition.status != "False" && condition.status != "Unknown";
      since = parse_time(condition.since);
    } else if (condition.type == "DiskPressure" || condition.type == "NetworkUnavailable") {
      troubled = troubled || condition.status == "True";
    }
  }
  void note(const Taint& taint) {
    troubled = troubled || taint.key == "node.kubernetes.io/not-ready" ||
               taint.key == "node.kubernetes.io/disk-pressure" || taint.key == "node.kubernetes.io/network-unavailable";
  }
};

}  // namespace

Node read_node(OnDemandJson root, Metadata& metadata) {
  Node node;
  NodeHealth health;
  std::optional<Resources> allocatable;
  std::vector<std::string> features;
  const auto annotation = [&](std::string_view key, OnDemandJson value) {
    read_node_annotation(key, value, node, metadata);
  };
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    if (key == "providerID") node.provider_id = value.text();
    if (key == "unschedulable") node.marks.cordoned = value.boolean();
    if (key == "taints") value.elements([&](OnDemandJson taint) { node.taints.push_back(read_taint(taint)); });
  };
  const auto status = [&](std::string_view key, OnDemandJson value) {
    if (key == "capacity") node.capacity = read_resources(value);
    if (key == "allocatable") allocatable = read_resources(value);
    if (key == "declaredFeatures") features = value.texts();
    if (key == "conditions") read_conditions(value, [&](const Condition& condition) { health.note(condition); });
  };
  read_object(root, metadata, {.annotation = annotation, .spec = spec, .status = status});

  for (const Taint& taint : node.taints) {
    health.note(taint);
    if (taint.key == candidate_taint_key) node.marks.candidate_taint = taint_time(taint);
    if (taint.key == deletion_taint_key) node.marks.deletion_taint = taint_time(taint);
  }
  node.uid = Uid(std::string(metadata.uid));
  node.labels = std::move(metadata.labels);
  node.allocatable = allocatable.value_or(node.capacity);
  std::ranges::sort(features);
  node.declared_features = std::move(features);
  node.created = metadata.created;
  node.ready = health.ready && !health.troubled;
  if (health.ready) node.first_ready = health.since.value_or(node.created);
  node.deleting = metadata.deleted.has_value();
  return node;
}

}  // namespace nodetide::kubernetes
