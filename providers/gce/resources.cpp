#include "providers/gce/resources.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/text.hpp"

namespace nodetide::gce {
namespace {

// The API leaves out zeros.
int count_or_zero(const Document& document, std::string_view key) {
  return document[key].present() ? document.need_count(key) : 0;
}

int nvidia_cards(const Document& list, std::string_view type_key, std::string_view count_key) {
  int cards = 0;
  for (const Document& item : list.children) {
    if (!last_segment(item[type_key].text).starts_with("nvidia-")) continue;
    cards = std::min(cards + count_or_zero(item, count_key), 1'000'000);
  }
  return cards;
}

bool among(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

bool is_new(const Instance& instance) { return instance.action.starts_with("CREATING"); }
bool is_disrupted(const Instance& instance) {
  return among(instance.action, {"RECREATING", "RESTARTING", "REFRESHING"});
}
bool is_going(const Instance& instance) { return among(instance.action, {"DELETING", "ABANDONING"}); }

bool is_on_standby(const Instance& instance) {
  return among(instance.action, {"STOPPING", "SUSPENDING"}) ||
         (instance.action == "NONE" && among(instance.status, {"STOPPED", "SUSPENDED", "TERMINATED"}));
}

Upkeep upkeep_of(const Instance& instance, const InstanceTemplate& from) {
  if (is_new(instance) || is_going(instance)) return Upkeep::None;
  if (among(instance.action, {"RECREATING", "RESTARTING", "RESUMING", "STARTING"}) || instance.status == "REPAIRING") {
    return Upkeep::Repairing;
  }
  if (among(instance.action, {"STOPPING", "SUSPENDING"}) || instance.status.starts_with("SUSPEND"))
    return Upkeep::Parked;
  // Preemption stops an instance too, and nobody meant to keep that one.
  const bool stopped = among(instance.status, {"PENDING_STOP", "STOPPING", "STOPPED", "TERMINATED"});
  return stopped && !from.preemptible ? Upkeep::Parked : Upkeep::None;
}

// The group is trying to bring it up, for the first time or again, and its last attempt has failed.
bool is_failing(const Instance& instance, Upkeep upkeep) {
  return (is_new(instance) || upkeep == Upkeep::Repairing) && instance.status != "RUNNING" &&
         !instance.errors.text.empty();
}

std::string why_updating(const Manager& manager, const std::vector<Instance>& instances) {
  if (manager.version_reached) return {};
  if (manager.proactive) return "a managed update is replacing its instances";
  return std::ranges::any_of(instances, is_disrupted) ? "an update is being applied to its instances" : "";
}

}  // namespace

std::string Manager::fingerprint() const {
  return fmt::format("{} {} {} {} {} {} {}", target, instances, stable, version_reached, proactive, template_path,
                     join(versions, ","));
}

Manager read_manager(const Document& document, const Zone& zone) {
  const Document& status = document["status"];
  const std::string& base_name = document.need_text("baseInstanceName");
  Manager manager{
      .name = {zone, document.need_text("name")},
      .base_name = base_name.substr(0, base_name.find("-#")),
      .created = parse_time(document["creationTimestamp"].text).value_or(Time{}),
      .target = document.need_count("targetSize"),
      .template_path = template_path(document["instanceTemplate"].text),
      .stable = status["isStable"].text == "true",
      .version_reached = !status["versionTarget"].present() || status["versionTarget"]["isReached"].text == "true",
      .proactive = document["updatePolicy"]["type"].text == "PROACTIVE",
      .has_standby = count_or_zero(document, "targetStoppedSize") + count_or_zero(document, "targetSuspendedSize") > 0,
      .has_autoscaler = !status["autoscaler"].text.empty()};
  for (const Document& version : document["versions"].children) {
    manager.versions.push_back(template_path(version["instanceTemplate"].text));
    // A version with a size of its own is a canary.
    const Document& size = version["targetSize"];
    if (!size["fixed"].present() && !size["percent"].present()) manager.template_path = manager.versions.back();
  }
  if (manager.versions.empty()) manager.versions = {manager.template_path};
  const Document& actions = document["currentActions"];
  for (const Document& action : actions.children) {
    manager.instances = std::min(manager.instances + actions.need_count(action.name), 1'000'000);
  }
  if (!is_name(manager.name.name) || manager.template_path.empty()) {
    throw CallError(CallFailure::Uncertain, "an instance group has no usable name or template");
  }
  return manager;
}

Errors read_errors(const Document& list) {
  Errors errors;
  for (const Document& error : list.children) {
    const std::string& code = error["code"].text;
    const auto has = [&](std::string_view part) { return code.find(part) != std::string::npos; };
    errors.text = fmt::format("{}: {}", code, error["message"].text.substr(0, 300));
    errors.throttled = has("RATE_");
    errors.shortage = has("RESOURCE_POOL_EXHAUSTED") || has("QUOTA") || has("INSUFFICIENT_CAPACITY");
    if (errors.shortage) break;
  }
  return errors;
}

Instance read_instance(const Document& document) {
  Instance instance{.name = std::string(last_segment(document["instance"].text)),
                    .action = document.need_text("currentAction"),
                    .status = document["instanceStatus"].text,
                    .template_path = template_path(document["version"]["instanceTemplate"].text),
                    .errors = read_errors(document["lastAttempt"]["errors"]["errors"])};
  if (instance.name.empty()) instance.name = document["name"].text;
  if (!is_name(instance.name)) throw CallError(CallFailure::Uncertain, "an instance has no usable name");
  return instance;
}

InstanceTemplate read_template(const Document& document, const std::string& path) {
  const Document& properties = document.need("properties");
  InstanceTemplate from{.path = path,
                        .machine_type = std::string(last_segment(properties.need_text("machineType"))),
                        .gpus = nvidia_cards(properties["guestAccelerators"], "acceleratorType", "acceleratorCount")};
  const Document& scheduling = properties["scheduling"];
  from.preemptible = scheduling["preemptible"].text == "true" || scheduling["provisioningModel"].text == "SPOT";
  for (const Document& label : properties["labels"].children) from.labels[label.name] = label.text;
  for (const Document& disk : properties["disks"].children) {
    const Document& made = disk["initializeParams"];
    if (disk["boot"].text == "true") from.boot_disk_gib = count_or_zero(made, "diskSizeGb");
    if (disk["type"].text == "SCRATCH") ++from.local_ssds;
  }
  const auto item = [&](std::string_view key, std::string_view label = {}) -> std::string {
    for (const Document& each : properties["metadata"]["items"].children) {
      if (each["key"].text == key) return each["value"].text;
    }
    return properties["labels"][label].text;
  };
  from.env = read_kube_env(item("kube-env"), item("kube-labels"));
  from.cluster = {std::string(trim(item("cluster-name", "goog-k8s-cluster-name"))),
                  std::string(trim(item("cluster-location", "goog-k8s-cluster-location")))};
  return from;
}

MachineType read_machine_type(const Document& document) {
  MachineType type{.cpus = document.need_count("guestCpus"),
                   .memory_mib = document.need_count("memoryMb"),
                   .gpus = nvidia_cards(document["accelerators"], "guestAcceleratorType", "guestAcceleratorCount")};
  if (document["architecture"].text == "ARM64") type.architecture = "arm64";
  if (document["architecture"].text == "X86_64") type.architecture = "amd64";
  return type;
}

cloud::Description describe_instances(const Manager& manager, const InstanceTemplate& from,
                                      const std::vector<Instance>& instances, bool may_be_foreign) {
  cloud::Description description{.revision = manager.base_name, .busy = !manager.stable};
  Group& group = description.group;
  group.id = manager.name.id();
  group.target = manager.target;
  group.provider_id_scheme = "gce://";
  group.rolling = Impediment(why_updating(manager, instances));
  if (manager.has_autoscaler) group.revert_hint = "Compute Engine's own autoscaler is attached to it; turn that off";
  for (const Instance& instance : instances) {
    if (manager.has_standby && is_on_standby(instance)) continue;
    // An instance shows the version that it is to have from the moment that its update begins.
    const bool old = !instance.template_path.empty() &&
                     std::ranges::find(manager.versions, instance.template_path) == manager.versions.end();
    const Upkeep upkeep = upkeep_of(instance, from);
    const bool failing = is_failing(instance, upkeep);
    group.machines.push_back({.id = MachineId(instance.name),
                              .node_key = manager.name.zone.name + "/" + instance.name,
                              .joined = instance.action == "RECREATING" || (may_be_foreign && !is_new(instance)),
                              .deleting = is_going(instance),
                              .outdated = old || (group.rolling && is_disrupted(instance)),
                              .failure = failing ? Impediment(instance.errors.text) : Impediment(),
                              .upkeep = upkeep});
    if (failing && instance.errors.shortage) description.shortage = {.message = instance.errors.text};
  }
  return description;
}

}  // namespace nodetide::gce
