#include "providers/kubernetes/pod_draft.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/priority.hpp"
#include "messages/model/text.hpp"
#include "providers/kubernetes/in_tree.hpp"

namespace nodetide::kubernetes {
namespace {

// Longer than any drain, yet safe to add to a time.
constexpr std::int64_t longest_grace_seconds = std::int64_t{10} * 365 * 24 * 3600;

// Other API groups reuse these kinds' names, and their objects are not among those watched.
OwnerKind owner_kind(const OwnerReference& owner) {
  if (owner.kind.empty()) return OwnerKind::None;
  const std::string_view group = owner.api_version.substr(0, owner.api_version.find('/'));
  const bool built_in = group.empty() || group == "v1" || group == "apps" || group == "batch" || group == "extensions";
  OwnerKind kind = OwnerKind::Other;
  return built_in && parse_name(owner.kind, kind) ? kind : OwnerKind::Other;
}

SafeToEvict parse_safe_to_evict(std::string_view text) {
  if (text == "true") return SafeToEvict::Yes;
  if (text == "false") return SafeToEvict::No;
  return text == "on-completion" ? SafeToEvict::OnCompletion : SafeToEvict::Unclear;
}

// As strict as Karpenter, so that the annotation means the same under both.
std::optional<Duration> parse_do_not_disrupt(std::string_view text) {
  if (text == "true") return 0s;
  const std::optional<Duration> length = parse_duration(text);
  return length && *length > 0s ? length : std::nullopt;
}

}  // namespace

Shared<PodShape> ShapeTable::intern(PodShape& draft) {
  if (shapes_.size() >= sweep_at_) {
    std::erase_if(shapes_, [](const auto& entry) { return entry.second.unique(); });
    std::erase_if(latest_, [&](const auto& entry) { return !shapes_.contains(entry.second.value); });
    sweep_at_ = (shapes_.size() * 3 / 2) + 64;
  }
  Digest& latest = latest_[std::hash<std::string>()(draft.owner.name)];
  draft.digest = latest;
  if (const auto like = shapes_.find(latest.value); like != shapes_.end() && *like->second == draft)
    return like->second;
  Shared<PodShape> sealed = seal(draft);
  latest = sealed->digest;
  return shapes_.try_emplace(latest.value, std::move(sealed)).first->second;
}

void PodDraft::read(OnDemandJson value) {
  value.members([&](std::string_view part, OnDemandJson content) {
    if (part == "metadata") {
      read_metadata(content, metadata_, [&](std::string_view key, OnDemandJson field) { read_annotation(key, field); });
    } else if (part == "spec") {
      content.members([&](std::string_view key, OnDemandJson field) { read_spec(key, field); });
    } else if (part == "status") {
      content.members([&](std::string_view key, OnDemandJson field) { read_status(key, field); });
    }
  });
}

void PodDraft::read_annotation(std::string_view key, OnDemandJson value) {
  constexpr std::string_view prefix = "cluster-autoscaler.kubernetes.io/";
  if (key == "kubernetes.io/config.mirror") shape_.mirror = true;
  if (key == do_not_disrupt_annotation) note_do_not_disrupt(value.text());
  // The API server refuses a value that does not fit.
  if (key == "controller.kubernetes.io/pod-deletion-cost")
    deletion_cost_ = static_cast<std::int32_t>(parse_integer(value.text()).value_or(0));
  if (key == "autoscaling.x-k8s.io/consume-provisioning-request") shape_.request = trim(value.text());
  if (!key.starts_with(prefix)) return;
  key.remove_prefix(prefix.size());
  const std::string_view text = trim(value.text());
  if (key == "safe-to-evict") note_safe_to_evict(text);
  if (key == "safe-to-evict-local-volumes") exempt_volumes_ = split_list(text);
  if (key == "enable-ds-eviction") shape_.evict_daemon = text == "true";
  if (key == "consume-provisioning-request" && shape_.request.empty()) shape_.request = text;
  if (key == "daemonset-pod") shape_.daemon = text == "true";
  if (key == "pod-scale-up-delay") {
    shape_.scale_up_delay = std::clamp<Duration>(parse_duration(text).value_or(0s), 0s, longest_grace_seconds * 1s);
  }
}

void PodDraft::note_safe_to_evict(std::string_view text) {
  shape_.safe_to_evict = parse_safe_to_evict(text);
  if (shape_.safe_to_evict != SafeToEvict::Unclear) return;
  metadata_.warnings.push_back(fmt::format(
      R"(its safe-to-evict annotation is "{:.40}", which counts as false; write true, false or on-completion)", text));
}

void PodDraft::note_do_not_disrupt(std::string_view text) {
  shape_.do_not_disrupt = parse_do_not_disrupt(text);
  if (shape_.do_not_disrupt) return;
  metadata_.warnings.push_back(fmt::format(
      R"(its annotation {} is "{:.40}", which protects nothing; write true or a duration such as 30m, or remove it)",
      do_not_disrupt_annotation, text));
}

void PodDraft::read_spec(std::string_view key, OnDemandJson value) {
  if (key == "containers" || key == "initContainers") {
    const ContainerRole role = key == "containers" ? ContainerRole::App : ContainerRole::Init;
    value.elements([&](OnDemandJson container) { read_container(container, role); });
  } else if (key == "volumes") {
    value.elements([&](OnDemandJson volume) { read_volume(volume); });
  } else if (key == "nodeName") {
    node_ = value.text();
  } else if (key == "schedulerName") {
    if (const std::string_view name = value.text(); !name.empty()) shape_.scheduler = name;
  } else if (key == "priority") {
    shape_.priority = value.integer32();
  } else if (key == "priorityClassName") {
    // A template has no priority yet, but these two classes are the same in every cluster.
    const std::string_view name = value.text();
    if (name == "system-node-critical") shape_.priority = node_critical_priority;
    if (name == "system-cluster-critical") shape_.priority = cluster_critical_priority;
  } else if (key == "preemptionPolicy") {
    shape_.may_preempt = read_choice(value, "PreemptLowerPriority", "Never");
  } else if (key == "terminationGracePeriodSeconds") {
    shape_.grace = std::clamp<std::int64_t>(value.integer(), 0, longest_grace_seconds) * 1s;
  } else if (key == "hostNetwork") {
    host_network_ = value.boolean();
  } else if (key == "hostUsers") {
    host_users_ = value.boolean();
  } else if (key == "resources") {
    demand_.pod_level = read_resource_spec(value);
  } else if (key == "overhead") {
    read_amounts(value, demand_.overhead);
  } else if (key == "schedulingGates") {
    value.elements([&](OnDemandJson) { gated_ = true; });
  } else if (key == "resourceClaims") {
    value.elements([&](OnDemandJson claim) { read_device_claim(claim); });
  } else {
    placement_.read(key, value);
  }
}

void PodDraft::read_container(OnDemandJson value, ContainerRole role) {
  ContainerDemand container{.role = role};
  const std::size_t earlier_ports = ports_.size();
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "name") {
      container.name = field.text();
    } else if (key == "resources") {
      container.resources = read_resource_spec(field);
    } else if (key == "ports") {
      field.elements([&](OnDemandJson port) { ports_.push_back(read_port(port)); });
    } else if (key == "restartPolicy" && role == ContainerRole::Init && field.text() == "Always") {
      container.role = ContainerRole::Sidecar;
    } else if (key == "restartPolicyRules") {
      field.elements([&](OnDemandJson rule) { restarts_all_ |= rule.text_at("action") == "RestartAllContainers"; });
    }
  });
  if (container.role == ContainerRole::Init) ports_.resize(earlier_ports);
  demand_.containers.push_back(std::move(container));
}

PodDraft::Port PodDraft::read_port(OnDemandJson value) {
  Port port;
  const auto unless_empty = [](std::string& target, std::string_view text) {
    if (!text.empty()) target = text;
  };
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "containerPort") port.container_port = field.integer32();
    if (key == "hostPort") port.host.port = field.integer32();
    if (key == "hostIP") unless_empty(port.host.ip, field.text());
    if (key == "protocol") unless_empty(port.host.protocol, field.text());
  });
  return port;
}

void PodDraft::read_volume(OnDemandJson value) {
  std::string_view name;
  // A volume with no source is an emptyDir.
  bool local = true;
  bool ephemeral = false;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "name") {
      name = field.text();
      return;
    }
    local = key == "hostPath" || (key == "emptyDir" && field.text_at("medium") != "Memory");
    if (key == "ephemeral") {
      ephemeral = true;
    } else if (key == "persistentVolumeClaim") {
      shape_.claims.push_back({std::string(field.text_at("claimName"))});
    } else if (std::optional<InlineDisk> disk = read_inline_disk(key, field)) {
      shape_.disks.push_back(*std::move(disk));
    }
  });
  if (local) local_volumes_.push_back(name);
  if (ephemeral) shape_.claims.push_back({std::string(name), true});
}

void PodDraft::read_device_claim(OnDemandJson value) {
  DeviceClaimUse& use = shape_.device_claims.emplace_back();
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "name") use.name = field.text();
    if (key == "resourceClaimName") use.shared = field.text();
    if (key == "resourceClaimTemplateName") use.claim_template = field.text();
  });
  if (use.shared.empty() == use.claim_template.empty()) value.expected("naming either a claim or a template");
}

void PodDraft::read_claim_status(OnDemandJson value) {
  std::string entry;
  std::string_view claim;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "name") entry = field.text();
    if (key == "resourceClaimName") claim = field.text();
  });
  if (!entry.empty()) own_claims_[entry] = claim;
}

Resources PodDraft::limits() const {
  Resources sum;
  for (const ContainerDemand& container : demand_.containers) {
    Resources own;
    for (const auto& [name, quantity] : container.resources.limits) own.set(name, quantity);
    if (container.role != ContainerRole::Init) sum += own;
  }
  return sum;
}

void PodDraft::read_status(std::string_view key, OnDemandJson value) {
  const auto read_grant = [&](OnDemandJson status) {
    Grant grant;
    status.members([&](std::string_view member, OnDemandJson field) {
      if (member == "name") grant.container = field.text();
      grant.read(member, field);
    });
    if (grant.reported) demand_.grants.push_back(std::move(grant));
  };
  if (key == "phase") {
    phase_ = value.text();
  } else if (key == "conditions") {
    read_conditions(value, [&](const Condition& condition) { note_condition(condition); });
  } else if (key == "containerStatuses" || key == "initContainerStatuses") {
    value.elements(read_grant);
  } else if (key == "nominatedNodeName") {
    nominated_ = value.text();
  } else if (key == "startTime") {
    start_time_ = value.text();
  } else if (key == "extendedResourceClaimStatus") {
    own_claims_[""] = value.text_at("resourceClaimName");
  } else if (key == "resourceClaimStatuses") {
    value.elements([&](OnDemandJson status) { read_claim_status(status); });
  } else if (key == "resize" && value.text() == "Infeasible") {
    demand_.resize_infeasible = true;
  } else {
    demand_.pod_grant.read(key, value);
  }
}

void PodDraft::note_condition(const Condition& condition) {
  if (condition.type == "Ready") ready_ = condition.status == "True";
  if (condition.type == "PodResizePending" && condition.reason == "Infeasible") demand_.resize_infeasible = true;
  if (condition.type == "PodScheduled")
    unschedulable_ = condition.status == "False" && condition.reason == "Unschedulable";
}

// Any other reason may be out of date: SchedulerError, and SchedulingGated too, stay while the pod is being bound.
Scheduling PodDraft::scheduling() const {
  if (names_node()) return Scheduling::Bound;
  if (gated_) return Scheduling::Gated;
  return unschedulable_ ? Scheduling::Unschedulable : Scheduling::Unseen;
}

void PodDraft::finish_shape(bool from_template) {
  shape_.labels = std::move(metadata_.labels);
  shape_.requests = effective_request(std::move(demand_));
  placement_.finish(shape_, from_template);
  for (Port& port : ports_) {
    if (host_network_ && port.host.port == 0) port.host.port = port.container_port;
    if (port.host.port > 0) shape_.host_ports.push_back(std::move(port.host));
  }
  // Sorted, because containers and sidecars may come in either order.
  std::ranges::sort(shape_.host_ports, {}, [](const HostPort& p) { return std::tie(p.port, p.protocol, p.ip); });
  for (ClaimUse& claim : shape_.claims) {
    if (claim.ephemeral) claim.name = fmt::format("{}-{}", metadata_.name, claim.name);
  }
  for (const std::string_view volume : local_volumes_) {
    if (std::ranges::find(exempt_volumes_, volume) != exempt_volumes_.end()) continue;
    shape_.local_volume = volume.empty() ? "unnamed" : volume;
    break;
  }
  // In the order of their names.
  if (restarts_all_) shape_.required_features.emplace_back("RestartAllContainersOnContainerExits");
  if (host_network_ && !host_users_) shape_.required_features.emplace_back("UserNamespacesHostNetworkSupport");
  // A status that names no claim says that its entry needs none.
  for (const auto& status : Labels(own_claims_)) {
    if (!status.second.empty()) continue;
    std::erase_if(shape_.device_claims, [&](const DeviceClaimUse& use) { return use.name == status.first; });
    own_claims_.erase(status.first);
  }
}

Pod PodDraft::finish_pod(const std::string& fault, ShapeTable& shapes) {
  finish_shape(false);
  const OwnerReference& owner = metadata_.controller;
  shape_.namespace_name = metadata_.namespace_name;
  // A mirror pod's owner is its node, which would give each a shape of its own.
  shape_.owner = {owner_kind(owner), std::string(shape_.mirror ? std::string_view() : owner.name)};
  shape_.daemon = shape_.daemon || owner.kind == "DaemonSet";
  if (names_node() && (shape_.daemon || shape_.mirror)) drop_node_pin(shape_);
  if (!fault.empty()) shape_.unsupported = Impediment(fault);
  return {.name = std::string(metadata_.name),
          .uid = Uid(std::string(metadata_.uid)),
          .shape = shapes.intern(shape_),
          .scheduling = scheduling(),
          .node = NodeName(std::string(node_)),
          .nominated = NodeName(std::string(names_node() ? std::string_view() : nominated_)),
          .created = metadata_.created,
          .deleted = metadata_.deleted,
          .started = !phase_.empty() && phase_ != "Pending",
          .ready = ready_,
          .start_time = shape_.do_not_disrupt.value_or(0s) > 0s ? parse_time(start_time_) : std::nullopt,
          .deletion_cost = deletion_cost_,
          .own_claims = std::move(own_claims_)};
}

PodShape PodDraft::finish_template(const std::string& namespace_name, const Owner& owner) {
  finish_shape(true);
  shape_.namespace_name = namespace_name;
  shape_.owner = owner;
  if (owner.kind == OwnerKind::DaemonSet) {
    shape_.daemon = true;
    add_daemon_tolerations(shape_, host_network_);
  }
  return std::move(shape_);
}

}  // namespace nodetide::kubernetes
