#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "providers/kubernetes/kinds.hpp"
#include "providers/kubernetes/pod_draft.hpp"

namespace nodetide::kubernetes {
namespace {

using Limited = FlatMap<std::string, std::int64_t>;

// Zeros are kept, unlike in `Resources`.
Limited read_limited(OnDemandJson value) {
  Limited amounts;
  value.members([&](std::string_view name, OnDemandJson field) {
    const Quantity quantity = field.quantity();
    const bool cores = name == "cpu" || name == "requests.cpu" || name == "limits.cpu";
    const std::int64_t amount = cores ? quantity.milli() : quantity.whole();
    if (amount < 0) field.expected("0 or more");
    amounts[std::string(name)] = std::clamp<std::int64_t>(amount, 0, Resources::largest_amount);
  });
  return amounts;
}

int read_buffer_count(OnDemandJson value) {
  const std::int64_t count = value.integer();
  if (count < 0 || count > most_foreseen_pods) value.expected(fmt::format("from 0 to {}", most_foreseen_pods));
  return static_cast<int>(std::clamp<std::int64_t>(count, 0, most_foreseen_pods));
}

StatusConditions read_status_conditions(OnDemandJson value) {
  StatusConditions conditions;
  read_conditions(value, [&](const Condition& each) {
    conditions.push_back({std::string(each.type), std::string(each.status), std::string(each.reason),
                          std::string(each.message), parse_time(each.since).value_or(Time{})});
  });
  return conditions;
}

PodTemplate read_pod_template(OnDemandJson root, Metadata& metadata) {
  PodTemplate pod_template;
  PodDraft pod;
  const auto annotation = [&](std::string_view key, OnDemandJson value) {
    if (key == copied_from_annotation) pod_template.copied_from = value.text();
  };
  const auto top = [&](std::string_view key, OnDemandJson value) {
    if (key == "template") pod.read(value);
  };
  read_object(root, metadata, {.annotation = annotation, .top = top});
  pod_template.generation = metadata.generation;
  pod_template.limits = pod.limits();
  pod_template.shape = seal(pod.finish_template(std::string(metadata.namespace_name), {}));
  return pod_template;
}

void read_scalable_reference(OnDemandJson value, CapacityBuffer& buffer) {
  std::string_view group;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "apiGroup") group = field.text();
    if (key == "kind") buffer.scalable_kind = field.text();
    if (key == "name") buffer.scalable = field.text();
  });
  // Other API groups reuse the names of built-in kinds. Theirs all have a dot.
  OwnerKind built_in = OwnerKind::None;
  if (group.find('.') != std::string_view::npos && parse_name(buffer.scalable_kind, built_in))
    buffer.scalable_kind.append(".").append(group);
}

void read_buffer_status(std::string_view key, OnDemandJson value, CapacityBuffer& buffer) {
  if (key == "podTemplateRef") buffer.status.pod_template = value.text_at("name");
  if (key == "podTemplateGeneration") buffer.status.template_generation = value.integer();
  if (key == "replicas") buffer.status.replicas = value.integer32();
  if (key == "provisioningStrategy") buffer.status.strategy = value.text();
  if (key == "conditions") buffer.conditions = read_status_conditions(value);
}

CapacityBuffer read_buffer(OnDemandJson root, Metadata& metadata) {
  CapacityBuffer buffer;
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    if (key == "provisioningStrategy") buffer.strategy = value.text();
    if (key == "podTemplateRef") buffer.pod_template = value.text_at("name");
    if (key == "scalableRef") read_scalable_reference(value, buffer);
    if (key == "replicas") buffer.replicas = read_buffer_count(value);
    if (key == "percentage") buffer.percentage = read_buffer_count(value);
    if (key == "limits") buffer.limits = read_limited(value);
  };
  const auto status = [&](std::string_view key, OnDemandJson value) { read_buffer_status(key, value, buffer); };
  read_object(root, metadata, {.spec = spec, .status = status});
  if (buffer.strategy.empty()) buffer.strategy = active_capacity;
  buffer.uid.value = metadata.uid;
  buffer.created = metadata.created;
  return buffer;
}

NamespaceQuota read_namespace_quota(OnDemandJson root, Metadata& metadata) {
  Limited hard;
  Limited used;
  bool applies = true;
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    if (key == "hard") hard = read_limited(value);
    if (key == "scopeSelector") applies = false;
    if (key != "scopes") return;
    for (const std::string& scope : value.texts())
      applies = applies && (scope == "NotTerminating" || scope == "NotBestEffort");
  };
  const auto status = [&](std::string_view key, OnDemandJson value) {
    if (key == "used") used = read_limited(value);
  };
  read_object(root, metadata, {.spec = spec, .status = status});
  NamespaceQuota quota;
  for (const auto& [name, most] : hard) {
    if (applies) quota.left[name] = most - used[name];
  }
  return quota;
}

PodSet read_pod_set(OnDemandJson value) {
  PodSet set;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "podTemplateRef") set.pod_template = field.text_at("name");
    if (key == "count") set.count = field.integer32();
  });
  return set;
}

RequestClass request_class_named(std::string_view name) {
  if (name == "check-capacity.autoscaling.x-k8s.io") return RequestClass::CheckCapacity;
  return name == "best-effort-atomic-scale-up.autoscaling.x-k8s.io" ? RequestClass::Atomic : RequestClass::Other;
}

bool are_plannable(const std::vector<PodSet>& sets) {
  std::int64_t pods = 0;
  for (const PodSet& set : sets) {
    if (set.count < 1) return false;
    pods += set.count;
  }
  return pods > 0 && pods <= most_foreseen_pods;
}

ProvisioningRequest read_provisioning_request(OnDemandJson root, Metadata& metadata) {
  ProvisioningRequest request;
  const auto read_parameter = [&](std::string_view key, OnDemandJson value) {
    if (key == "noRetry") request.no_retry = value.text() == "true";
    if (key == "processorInstance") request.processor_instance = value.text();
  };
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    if (key == "podSets") value.elements([&](OnDemandJson set) { request.pod_sets.push_back(read_pod_set(set)); });
    if (key == "parameters") value.members(read_parameter);
    if (key == "provisioningClassName") request.request_class = request_class_named(value.text());
  };
  const auto status = [&](std::string_view key, OnDemandJson value) {
    if (key == "conditions") request.conditions = read_status_conditions(value);
  };
  read_object(root, metadata, {.spec = spec, .status = status});
  request.uid.value = metadata.uid;
  request.created = metadata.created;
  if (are_plannable(request.pod_sets)) return request;
  request.pod_sets.clear();
  // Whoever serves another class has limits of their own.
  if (request.request_class != RequestClass::Other) {
    request.problem =
        Impediment(fmt::format("each of its podSets needs a pod, and together they may have {}", most_foreseen_pods));
  }
  return request;
}

CapacityQuota read_capacity_quota(OnDemandJson root, Metadata& metadata) {
  CapacityQuota quota;
  const auto spec = [&](std::string_view key, OnDemandJson value) {
    if (key == "selector") quota.nodes = read_label_selector(value);
    if (key == "limits") value.member("resources", [&](OnDemandJson each) { quota.limits = read_limited(each); });
  };
  const auto status = [&](std::string_view key, OnDemandJson value) {
    if (key == "used") value.member("resources", [&](OnDemandJson each) { quota.used = read_limited(each); });
    if (key == "conditions") quota.conditions = read_status_conditions(value);
  };
  read_object(root, metadata, {.spec = spec, .status = status});
  quota.uid.value = metadata.uid;
  return quota;
}

}  // namespace

std::span<const KindReader> capacity_readers() {
  static constexpr std::array readers{
      kind_reader<Source::PodTemplates, read_pod_template>,
      kind_reader<Source::CapacityBuffers, read_buffer>,
      kind_reader<Source::NamespaceQuotas, read_namespace_quota>,
      kind_reader<Source::ProvisioningRequests, read_provisioning_request>,
      kind_reader<Source::CapacityQuotas, read_capacity_quota>,
  };
  return readers;
}

}  // namespace nodetide::kubernetes
