#include "providers/clusterapi/decode.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "messages/model/text.hpp"
#include "providers/kubernetes/fields.hpp"

namespace nodetide::clusterapi {
namespace {

using kubernetes::Condition;
using kubernetes::JsonReader;
using kubernetes::Metadata;
using kubernetes::OnDemandJson;

// Values that point into a document are valid only until this thread reads the next one.
JsonReader& object_reader() {
  thread_local JsonReader reader;
  return reader;
}

// Returns the first field of the wrong type, if there is one.
std::string read_named(std::string_view json, Metadata& metadata, const kubernetes::ObjectVisits& visits) {
  std::string fault = object_reader().read(json, [&](OnDemandJson root) { read_object(root, metadata, visits); });
  if (metadata.name.empty()) throw InputError("an object has no name");
  return fault;
}

std::optional<Ref> controller_of(const Metadata& metadata, std::initializer_list<Kind> kinds) {
  for (const Kind kind : kinds) {
    if (metadata.controller.kind != name_of(kind)) continue;
    return Ref{kind, {std::string(metadata.namespace_name), std::string(metadata.controller.name)}};
  }
  return std::nullopt;
}

// v1beta1 keeps the newer conditions one level down.
void read_any_conditions(std::string_view key, OnDemandJson field, kubernetes::Visit<const Condition&> visit) {
  if (key == "conditions") read_conditions(field, visit);
  if (key == "v1beta2") field.member("conditions", [&](OnDemandJson list) { read_conditions(list, visit); });
}

void read_reference(OnDemandJson value, TemplateKind& kind, std::string& name) {
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "kind") kind.kind = field.text();
    if (key == "name") name = field.text();
    if (key != "apiGroup" && key != "apiVersion") return;
    const std::string_view text = field.text();
    kind.api_group = text.substr(0, text.find('/'));
  });
}

std::string read_bootstrap(OnDemandJson value) {
  TemplateKind kind;
  std::string name;
  std::string_view secret;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "configRef") read_reference(field, kind, name);
    if (key == "dataSecretName") secret = field.text();
  });
  return name.empty() ? std::string(secret) : kind.kind + "/" + name;
}

void read_machine_spec(OnDemandJson value, Scalable& object) {
  MachineSpec& spec = object.machine;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "infrastructureRef") read_reference(field, spec.infrastructure, spec.infrastructure_name);
    if (key == "bootstrap") spec.bootstrap = read_bootstrap(field);
    if (key == "version") spec.version = field.text();
    if (key == "failureDomain") spec.failure_domain = field.text();
    if (key == "taints")
      field.elements([&](OnDemandJson taint) { object.machine_taints.push_back(read_taint(taint)); });
  });
}

void read_machine_template(OnDemandJson value, Scalable& object) {
  value.members([&](std::string_view key, OnDemandJson part) {
    if (key == "spec") read_machine_spec(part, object);
    if (key == "metadata")
      part.member("labels", [&](OnDemandJson labels) { object.machine_labels = read_labels(labels); });
  });
}

int read_replicas(OnDemandJson value) {
  const int replicas = value.integer32();
  if (replicas < 0) value.expected("0 or more");
  return std::max(replicas, 0);
}

void read_scalable_status(std::string_view key, OnDemandJson field, Scalable& object) {
  if (key == "replicas") object.status_replicas = field.integer();
  if (key == "observedGeneration") object.observed_generation = field.integer();
  if (key == "nodeRefs") field.elements([&](OnDemandJson) { ++object.node_count; });
  read_any_conditions(key, field, [&](const Condition& condition) {
    if (condition.status != "True") return;
    if (condition.type == "Paused") object.reports_paused = true;
    if (condition.type == "RollingOut") object.rolling_out = true;
  });
}

std::string read_envelope(std::string_view json, std::string_view metadata_key,
                          kubernetes::Visit<OnDemandJson> visit_item) {
  std::string found;
  JsonReader reader;
  const std::string fault = reader.read(json, [&](OnDemandJson root) {
    root.members([&](std::string_view key, OnDemandJson part) {
      if (key == "metadata") found = part.text_at(metadata_key);
      if (key == "items") part.elements(visit_item);
    });
  });
  if (!fault.empty()) throw InputError(fault);
  return found;
}

// Conditions say that a machine is not ready, not whether it ever will be. These reasons are final.
bool is_terminal(const Condition& condition) {
  constexpr std::array<std::string_view, 5> types = {"BootstrapConfigReady", "HealthCheckSucceeded",
                                                     "InfrastructureReady", "NodeHealthy", "NodeReady"};
  constexpr std::array<std::string_view, 9> reasons = {
      "CreateError", "InstanceTerminated", "InsufficientResources", "InvalidConfiguration", "JoinClusterTimeoutError",
      "NodeDeleted", "NodeStartupTimeout", "ObjectDeleted",         "UnsupportedChange"};
  return condition.status == "False" && std::ranges::find(types, condition.type) != types.end() &&
         std::ranges::find(reasons, condition.reason) != reasons.end();
}

// The places where a Machine can report a failure, the most telling first.
struct FailureSigns {
  std::string_view message;
  std::string_view reason;
  std::string condition;
  bool failed_phase = false;

  void read_fields(std::string_view key, OnDemandJson field) {
    if (key == "failureMessage") message = field.text();
    if (key == "failureReason") reason = field.text();
  }

  void note(const Condition& found) {
    if (is_terminal(found)) condition = fmt::format("its condition {} is false: {}", found.type, found.reason);
  }

  void read_status(std::string_view key, OnDemandJson field) {
    read_fields(key, field);
    if (key == "phase") failed_phase = field.text() == "Failed";
    if (key == "deprecated") {
      field.member("v1beta1", [&](OnDemandJson old) {
        old.members([&](std::string_view old_key, OnDemandJson old_field) { read_fields(old_key, old_field); });
      });
    }
  }

  [[nodiscard]] std::string text(bool in_hand) const {
    constexpr std::size_t longest = 500;
    if (!message.empty() || !reason.empty())
      return std::string((message.empty() ? reason : message).substr(0, longest));
    // An orderly deletion or a repair passes through the same conditions.
    if (!condition.empty() && !in_hand) return condition;
    return failed_phase ? "its phase is Failed" : "";
  }
};

// What shows that a controller is at work on a Machine, and may take its Node away for a while.
struct RepairSigns {
  bool updating = false;
  bool remediation_requested = false;
  bool unhealthy = false;

  void note(const Condition& found) {
    if (found.type == "Updating" && found.status == "True") updating = true;
    if (found.type == "HealthCheckSucceeded" && found.status == "False") unhealthy = true;
    if (found.type == "ExternallyRemediated")
      remediation_requested = found.status == "False" && found.reason == "WaitingForRemediation";
  }

  // Nothing clears ExternallyRemediated; the request is withdrawn when the health check passes.
  [[nodiscard]] bool at_work() const { return updating || (remediation_requested && unhealthy); }
};

bool is_key(std::string_view key, std::string_view api_group, std::string_view name) {
  return key.size() == api_group.size() + 1 + name.size() && key.starts_with(api_group) && key.ends_with(name) &&
         key[api_group.size()] == '/';
}

}  // namespace

ObjectName decode_name(std::string_view json) {
  Metadata metadata;
  read_named(json, metadata, {});
  return metadata.id();
}

Scalable decode_scalable(Kind kind, std::string_view json, std::string_view api_group) {
  Scalable object;
  std::vector<std::string> pool_domains;
  const auto annotation = [&](std::string_view key, OnDemandJson field) {
    // Others, such as kubectl's copy of the manifest, can be large.
    if (key.starts_with(api_group) || key.find("cluster") < key.find('/') || key == obeys_mark_annotation) {
      object.annotations[std::string(key)] = field.text();
    }
  };
  const auto spec = [&](std::string_view key, OnDemandJson field) {
    if (key == "clusterName") object.cluster_name = field.text();
    if (key == "replicas") object.replicas = read_replicas(field);
    if (key == "selector") object.selector = read_label_selector(field);
    if (key == "template") read_machine_template(field, object);
    if (key == "failureDomains") pool_domains = field.texts();
    if (key == "providerIDList") object.provider_ids = field.texts();
  };
  const auto status = [&](std::string_view key, OnDemandJson field) { read_scalable_status(key, field, object); };
  Metadata metadata;
  object.fault = read_named(json, metadata, {.annotation = annotation, .spec = spec, .status = status});

  object.ref = {kind, metadata.id()};
  object.uid = Uid(std::string(metadata.uid));
  object.generation = metadata.generation;
  object.deleting = metadata.deleted.has_value();
  if (kind == Kind::MachineSet) object.owner = controller_of(metadata, {Kind::MachineDeployment});
  object.labels = std::move(metadata.labels);
  const std::string* cluster = object.labels.find(key_of(api_group, "cluster-name"));
  if (object.cluster_name.empty() && cluster != nullptr) object.cluster_name = *cluster;
  if (pool_domains.size() == 1) object.machine.failure_domain = pool_domains.front();
  return object;
}

std::string decode_resource_version(std::string_view json) {
  return read_envelope(json, "resourceVersion", [](OnDemandJson) {});
}

MachineObject decode_machine(std::string_view json, std::string_view api_group) {
  MachineObject object;
  Machine& machine = object.machine;
  FailureSigns failure;
  RepairSigns repair;
  bool paused = false;
  const auto annotation = [&](std::string_view key, OnDemandJson field) {
    if (is_key(key, api_group, "delete-machine")) {
      const std::string value(field.text());
      machine.mark = value == own_mark || value == renewed_mark ? Mark::Ours : Mark::Foreign;
    }
    if (is_key(key, api_group, "paused")) paused = true;
    if (key == "in-place-updates.internal.cluster.x-k8s.io/update-in-progress") repair.updating = true;
  };
  const auto spec = [&](std::string_view key, OnDemandJson field) {
    if (key != "providerID") return;
    const std::string_view provider_id = field.text();
    machine.node_key = node_key(provider_id);
    object.provider_id_scheme = scheme_of(provider_id);
  };
  const auto status = [&](std::string_view key, OnDemandJson field) {
    if (key == "nodeRef") machine.node = NodeName(std::string(field.text_at("name")));
    failure.read_status(key, field);
    read_any_conditions(key, field, [&](const Condition& condition) {
      failure.note(condition);
      repair.note(condition);
    });
  };
  Metadata metadata;
  const std::string fault = read_named(json, metadata, {.annotation = annotation, .spec = spec, .status = status});

  object.name = metadata.id();
  object.owner = controller_of(metadata, {Kind::MachineSet, Kind::MachinePool});
  object.labels = std::move(metadata.labels);
  if (paused) object.obstacle = Impediment("is paused, so Cluster API would not remove it as asked");
  if (!fault.empty()) object.obstacle = Impediment("is not understood: " + fault);
  machine.id = MachineId(object.name.text());
  machine.joined = !machine.node.empty();
  machine.deleting = metadata.deleted.has_value();
  if (metadata.created != Time()) machine.created = metadata.created;
  // A machine that never joined does not count as being repaired: waiting for it would delay trying another group.
  if (repair.at_work() && machine.joined && !machine.deleting) machine.upkeep = Upkeep::Repairing;
  machine.failure = Impediment(failure.text(machine.deleting || machine.upkeep == Upkeep::Repairing));
  return object;
}

TemplateStatus decode_template_status(std::string_view json) {
  TemplateStatus result;
  const auto amount = [&](std::string_view resource, OnDemandJson field) {
    const Quantity quantity = field.quantity();
    if (quantity < Quantity()) field.expected("0 or more");
    result.capacity.set(resource, std::max(quantity, Quantity()));
  };
  const auto node_info = [&](std::string_view key, OnDemandJson field) {
    if (key == "architecture") result.architecture = field.text();
    if (key == "operatingSystem") result.operating_system = field.text();
  };
  const auto status = [&](std::string_view key, OnDemandJson field) {
    if (key == "capacity") field.members(amount);
    if (key == "nodeInfo") field.members(node_info);
  };
  Metadata metadata;
  result.fault = read_named(json, metadata, {.status = status});
  result.name = metadata.id();
  return result;
}

std::string decode_page(std::string_view json, const std::function<void(std::string_view)>& visit) {
  return read_envelope(json, "continue", [&](OnDemandJson item) { visit(item.object_text()); });
}

std::vector<std::string> decode_versions(std::string_view json) {
  std::vector<std::string> versions;
  std::string_view preferred;
  const std::string fault = object_reader().read(json, [&](OnDemandJson root) {
    root.members([&](std::string_view key, OnDemandJson field) {
      if (key == "versions")
        field.elements([&](OnDemandJson entry) { versions.emplace_back(entry.text_at("version")); });
      if (key == "preferredVersion") preferred = field.text_at("version");
    });
  });
  if (!fault.empty()) throw InputError(fault);
  if (const auto found = std::ranges::find(versions, preferred); found != versions.end()) {
    std::rotate(versions.begin(), found, std::next(found));
  }
  return versions;
}

Labels decode_plurals(std::string_view json) {
  Labels plurals;
  const auto resource = [&](OnDemandJson entry) {
    std::string_view kind;
    std::string_view plural;
    entry.members([&](std::string_view key, OnDemandJson field) {
      if (key == "kind") kind = field.text();
      if (key == "name") plural = field.text();
    });
    // "machines/status" has the same kind as "machines".
    if (plural.find('/') == std::string_view::npos) plurals[std::string(kind)] = plural;
  };
  const std::string fault = object_reader().read(
      json, [&](OnDemandJson root) { root.member("resources", [&](OnDemandJson list) { list.elements(resource); }); });
  if (!fault.empty()) throw InputError(fault);
  return plurals;
}

}  // namespace nodetide::clusterapi
