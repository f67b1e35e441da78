#include "providers/clusterapi/annotations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "messages/model/text.hpp"
#include "providers/group_options.hpp"
#include "support/http/url.hpp"
#include "support/text/syntax.hpp"

namespace nodetide::clusterapi {
namespace {

constexpr std::int64_t default_pod_limit = 110;

std::optional<int> parse_count(std::string_view text) {
  const std::optional<std::int64_t> count = parse_integer(trim(text));
  if (!count || *count < 0 || *count > std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<int>(*count);
}

std::optional<Quantity> parse_amount(std::string_view text) {
  const std::optional<Quantity> quantity = Quantity::parse(text);
  return quantity && *quantity >= Quantity() ? quantity : std::nullopt;
}

// One annotation, which may be absent.
class Annotation {
 public:
  Annotation(const Labels& annotations, std::string key) : key_(std::move(key)) {
    if (const std::string* found = annotations.find(key_)) value_ = trim(*found);
  }

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] std::string_view value() const { return value_; }
  [[nodiscard]] bool blank() const { return value_.empty(); }

  [[nodiscard]] InputError refuse(std::string_view part, std::string_view wanted) const {
    return InputError{fmt::format("annotation {} holds {}; write {}", key_, excerpt(part), wanted)};
  }
  [[nodiscard]] int count() const {
    if (const std::optional<int> parsed = parse_count(value_)) return *parsed;
    throw refuse(value_, "a whole number, 0 or more");
  }
  [[nodiscard]] Quantity amount() const {
    if (const std::optional<Quantity> parsed = parse_amount(value_)) return *parsed;
    throw refuse(value_, "a quantity such as 4, 500m or 16Gi");
  }

 private:
  std::string key_;
  std::string_view value_;
};

Annotation capacity_annotation(const Labels& annotations, std::string_view name) {
  return {annotations, key_of("capacity.cluster-autoscaler.kubernetes.io", name)};
}

void add_annotated_gpus(const Labels& annotations, Resources& resources, std::vector<std::string>& notices) {
  const Annotation type = capacity_annotation(annotations, "gpu-type");
  const Annotation count = capacity_annotation(annotations, "gpu-count");
  const int gpus = count.blank() ? 0 : count.count();
  if (!type.blank() && !is_qualified_name(type.value())) {
    throw type.refuse(type.value(), "a resource name such as nvidia.com/gpu");
  }
  if (!type.blank() && !count.blank()) {
    resources.set(type.value(), gpus);
  } else if (!type.blank() || (gpus > 0 && capacity_annotation(annotations, "dra-driver").blank())) {
    notices.push_back(
        fmt::format("annotations {} and {} count only together; add the missing one", type.key(), count.key()));
  }
}

// They have the one attribute that the classes of GPU drivers select by.
std::vector<DevicePool> read_annotated_devices(const Labels& annotations, std::vector<std::string>& notices) {
  constexpr int most_devices = 128;
  const Annotation driver = capacity_annotation(annotations, "dra-driver");
  const Annotation count = capacity_annotation(annotations, "gpu-count");
  if (driver.blank()) return {};
  if (!is_qualified_name(key_of(driver.value(), "type")))
    throw driver.refuse(driver.value(), "a driver's name such as gpu.nvidia.com");
  if (count.blank())
    notices.push_back(fmt::format("annotation {} counts only with {}; add it", driver.key(), count.key()));
  if (count.blank() || count.count() == 0) return {};
  if (count.count() > most_devices) throw count.refuse(count.value(), "at most 128 devices");
  DevicePool pool{.driver = std::string(driver.value())};
  pool.devices.reserve(static_cast<std::size_t>(count.count()));
  for (int index = 0; index < count.count(); ++index)
    pool.devices.push_back({fmt::format("gpu-{}", index), {{pool.driver + "/type", {AttributeKind::String, "gpu"}}}});
  return {std::move(pool)};
}

void add_annotated_capacity(const Labels& annotations, Resources& resources) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> amounts = {
      {{"cpu", "cpu"}, {"memory", "memory"}, {"ephemeral-disk", "ephemeral-storage"}}};
  for (const auto& [name, resource] : amounts) {
    const Annotation annotation = capacity_annotation(annotations, name);
    if (!annotation.blank() && annotation.amount() != Quantity()) resources.set(resource, annotation.amount());
  }
  if (const Annotation pods = capacity_annotation(annotations, "maxPods"); !pods.blank() && pods.count() > 0) {
    resources.pods = pods.count();
  }
  if (resources.pods == 0 && resources.millicores > 0 && resources.memory_bytes > 0) resources.pods = default_pod_limit;
}

// Cluster API copies only these of a Machine's labels to its Node.
bool reaches_node(std::string_view key) {
  const std::string_view domain = key.substr(0, key.find('/'));
  const auto within = [&](const std::string& parent) { return domain == parent || domain.ends_with("." + parent); };
  return domain == "node-role.kubernetes.io" || within("node-restriction.kubernetes.io") ||
         within("node.cluster.x-k8s.io");
}

void add_labels(const Scalable& group, const TemplateStatus* infrastructure, const Options& options,
                DeclaredNode& node) {
  const std::string arch = "kubernetes.io/arch";
  const std::string os = "kubernetes.io/os";
  node.default_labels = {{arch, options.default_architecture}, {os, "linux"}};
  // Only a guess: some clouds name a failure domain "1" and its zone "westeurope-1".
  if (!group.machine.failure_domain.empty()) {
    node.default_labels["topology.kubernetes.io/zone"] = group.machine.failure_domain;
  }
  if (infrastructure != nullptr) {
    if (!infrastructure->architecture.empty()) node.labels[arch] = infrastructure->architecture;
    if (!infrastructure->operating_system.empty()) node.labels[os] = infrastructure->operating_system;
  }
  for (const auto& [key, value] : group.machine_labels) {
    if (reaches_node(key)) node.labels[key] = value;
  }
  const Annotation annotation = capacity_annotation(group.annotations, "labels");
  for (const std::string_view item : split_list(annotation.value())) {
    const auto label = parse_label(item);
    if (!label) throw annotation.refuse(item, "labels as key=value, with commas between them");
    node.labels[label->first] = label->second;
  }
  node.default_labels.erase_if([&](const Labels::Entry& guess) { return node.labels.contains(guess.first); });
}

std::vector<Taint> read_taints(const Scalable& group) {
  std::vector<Taint> taints = group.machine_taints;
  const Annotation annotation = capacity_annotation(group.annotations, "taints");
  for (const std::string_view item : split_list(annotation.value())) {
    const std::optional<Taint> taint = Taint::parse(item);
    if (!taint) {
      throw annotation.refuse(item, "taints as key=value:Effect, with NoSchedule, PreferNoSchedule or NoExecute");
    }
    std::erase_if(taints, [&](const Taint& t) { return t.key == taint->key && t.effect == taint->effect; });
    taints.push_back(*taint);
  }
  return taints;
}

FlatMap<std::string, int> read_attach_limits(const Labels& annotations) {
  FlatMap<std::string, int> limits;
  const Annotation annotation = capacity_annotation(annotations, "csi-driver");
  for (const std::string_view item : split_list(annotation.value())) {
    const auto pair = parse_label(item);
    const std::optional<int> limit = pair ? parse_count(pair->second) : std::nullopt;
    if (!pair || !limit) throw annotation.refuse(item, "drivers as name=limit, with commas between them");
    if (*limit > 0) limits[pair->first] = *limit;
  }
  return limits;
}

}  // namespace

std::optional<Bounds> read_bounds(const Labels& annotations, std::string_view api_group) {
  const Annotation min(annotations, key_of(api_group, "cluster-api-autoscaler-node-group-min-size"));
  const Annotation max(annotations, key_of(api_group, "cluster-api-autoscaler-node-group-max-size"));
  const Bounds bounds{.min = annotations.contains(min.key()) ? min.count() : 0,
                      .max = annotations.contains(max.key()) ? max.count() : 0};
  if (bounds.min > bounds.max) {
    throw InputError(fmt::format("annotation {} is {}; set it to at least the minimum size, {}", max.key(),
                                 max.blank() ? "missing" : max.value(), bounds.min));
  }
  return bounds.max > 0 ? std::optional(bounds) : std::nullopt;
}

bool annotates_capacity(const Labels& annotations) {
  const auto given = [&](std::string_view name) {
    return parse_amount(capacity_annotation(annotations, name).value()).value_or(Quantity()) != Quantity();
  };
  return given("cpu") && given("memory");
}

DeclaredNode read_declared(const Scalable& group, const TemplateStatus* infrastructure, const Options& options,
                           std::vector<std::string>& notices) {
  DeclaredNode node;
  if (infrastructure != nullptr) node.resources = infrastructure->capacity;
  if (infrastructure != nullptr && !infrastructure->fault.empty()) {
    notices.push_back(
        fmt::format("a field of template {} is ignored: {}", infrastructure->name.text(), infrastructure->fault));
  }
  add_annotated_capacity(group.annotations, node.resources);
  add_annotated_gpus(group.annotations, node.resources, notices);
  node.devices = read_annotated_devices(group.annotations, notices);
  add_labels(group, infrastructure, options, node);
  node.taints = read_taints(group);
  node.startup_taints = {"node.cluster.x-k8s.io/uninitialized"};
  node.attach_limits = read_attach_limits(group.annotations);
  const MachineSpec& spec = group.machine;
  node.revision = fmt::format("{}/{},{},{},{}", spec.infrastructure.kind, spec.infrastructure_name, spec.bootstrap,
                              spec.version, spec.failure_domain);
  return node;
}

GroupOptions read_group_options(const Labels& annotations, std::string_view api_group,
                                std::vector<std::string>& notices) {
  GroupOptions options;
  const std::string prefix = key_of(api_group, "autoscaling-options-");
  for (const auto& [key, value] : annotations) {
    if (!key.starts_with(prefix)) continue;
    const std::string_view wanted =
        take_named_option(http::lower_case(key.substr(prefix.size())), http::lower_case(trim(value)), options);
    if (wanted.empty()) continue;
    notices.push_back(fmt::format("annotation {} holds {} and is ignored; write {}", key, excerpt(value), wanted));
  }
  return options;
}

}  // namespace nodetide::clusterapi
