#include "messages/codec/json.hpp"
#include "messages/model/text.hpp"
#include "providers/kubernetes/kinds.hpp"
#include "providers/kubernetes/marks.hpp"

namespace nodetide::kubernetes {
namespace {

// maxSurge or maxUnavailable, for a Deployment with one replica.
std::int64_t pods_of_one(const Json& amount, bool rounds_up) {
  if (amount.is_number_integer()) return amount.get<std::int64_t>();
  const std::string text = amount.is_string() ? amount.get<std::string>() : "";
  const std::int64_t percent = parse_integer(text.substr(0, text.find('%'))).value_or(0);
  return rounds_up ? std::min<std::int64_t>(percent, 1) : percent / 100;
}

Impediment strategy_obstacle(OnDemandJson value) {
  const std::string_view text = value.object_text();
  const Json strategy = text.empty() ? Json::object() : parse_json(text);
  if (strategy.value("type", Json("RollingUpdate")) != "RollingUpdate") return Impediment{"its strategy is Recreate"};
  const Json rolling = strategy.value("rollingUpdate", Json());
  const auto amount = [&](const char* key) { return rolling.contains(key) ? rolling.at(key) : Json("25%"); };
  if (pods_of_one(amount("maxSurge"), true) < 1) return Impediment{"its maxSurge is 0"};
  if (pods_of_one(amount("maxUnavailable"), false) > 0)
    return Impediment{"its maxUnavailable lets the old pod stop first"};
  return {};
}

Uid replaced_pod(OnDemandJson pod_template) {
  Uid pod;
  pod_template.member("metadata", [&](OnDemandJson metadata) {
    metadata.member("annotations",
                    [&](OnDemandJson annotations) { pod.value = annotations.text_at(surge_annotation); });
  });
  return pod;
}

Impediment condition_obstacle(const Condition& condition) {
  if (condition.type == "ReplicaFailure" && condition.status == "True")
    return Impediment{"its new pods are refused, perhaps by a quota"};
  if (condition.type == "Progressing" && condition.status == "False") return Impediment{"its rollout is stuck"};
  return {};
}

}  // namespace

Deployment read_deployment(OnDemandJson root, Metadata& metadata) {
  Deployment deployment;
  std::optional<std::int64_t> observed;
  int pods = 0;
  int updated = 0;
  const auto note = [&](Impediment obstacle) {
    if (!deployment.cannot_surge) deployment.cannot_surge = std::move(obstacle);
  };
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    if (key == "replicas") deployment.replicas = value.integer32();
    if (key == "paused" && value.boolean()) note(Impediment("it is paused"));
    if (key == "strategy") note(strategy_obstacle(value));
    if (key == "template") deployment.replaces = replaced_pod(value);
  };
  const auto status = [&](std::string_view key, OnDemandJson value) {
    if (key == "observedGeneration") observed = value.integer();
    if (key == "replicas") pods = value.integer32();
    if (key == "updatedReplicas") updated = value.integer32();
    if (key == "conditions") read_conditions(value, [&](const Condition& each) { note(condition_obstacle(each)); });
  };
  read_object(root, metadata, {.spec = spec, .status = status});
  if (!metadata.controller.kind.empty()) note(Impediment("an operator controls it, and would undo a restart"));
  if (metadata.deleted) note(Impediment("it is being deleted"));
  deployment.rolling = observed.value_or(0) < metadata.generation || pods != updated;
  return deployment;
}

}  // namespace nodetide::kubernetes
