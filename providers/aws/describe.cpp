#include "providers/aws/describe.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "providers/cloud/tags.hpp"
#include "support/text/syntax.hpp"

namespace nodetide::aws {
namespace {

using cloud::Description;

constexpr std::string_view template_prefix = "k8s.io/cluster-autoscaler/node-template/";
// A launch that began this much later than one that failed is the group's next try, such as in another zone.
constexpr Duration next_try = 2s;
// How long an instance that has been launched may take to be listed.
constexpr Duration listing_delay = 1min;

bool matches(const Labels& tags, const Labels& discovery) {
  return !discovery.empty() && std::ranges::all_of(discovery, [&](const Labels::Entry& wanted) {
    const std::string* value = tags.find(wanted.first);
    return value != nullptr && (wanted.second.empty() || wanted.second == *value);
  });
}

bool is_unhealthy(const Document& instance) { return http::lower_case(instance["HealthStatus"].text) == "unhealthy"; }

void add_instances(Description& description, const Document& group) {
  const bool replacing = replaces_unhealthy(group);
  const bool rebalanced = !description.group.rebalanced_zones.empty();
  for (const Document& instance : group["Instances"].children) {
    const std::string& id = instance.need_text("InstanceId");
    const std::string& state = instance["LifecycleState"].text;
    // Instances in these states do not count toward the desired capacity or zone balance, and we never remove them.
    if (state.ends_with("Standby") || state.starts_with("Detach") || state.starts_with("Warmed")) continue;
    description.busy = description.busy || state.starts_with("Pending");
    const bool deleting = state.starts_with("Terminat");
    const bool repairing = state.find("RootVolume") != std::string::npos || (replacing && is_unhealthy(instance));
    description.group.machines.push_back({.id = MachineId(id),
                                          .node_key = id,
                                          .deleting = deleting,
                                          .upkeep = repairing && !deleting ? Upkeep::Repairing : Upkeep::None,
                                          .zone = rebalanced ? instance["AvailabilityZone"].text : ""});
  }
}

// Sorted, since their order is not promised and nothing must change with it.
std::vector<std::string> zones_of(const Document& group) {
  std::vector<std::string> zones = texts_of(group["AvailabilityZones"]);
  std::ranges::sort(zones);
  return zones;
}

bool counts_instances(const Document& group) {
  const auto unweighted = [](const Document& item) {
    return item["WeightedCapacity"].text.empty() || item["WeightedCapacity"].text == "1";
  };
  const std::string& unit = group["DesiredCapacityType"].text;
  return (unit.empty() || unit == "units") && std::ranges::all_of(group["Instances"].children, unweighted) &&
         std::ranges::all_of(group["MixedInstancesPolicy"]["LaunchTemplate"]["Overrides"].children, unweighted);
}

bool is_suspended(const Document& group, std::string_view process) {
  return std::ranges::any_of(group["SuspendedProcesses"].children,
                             [&](const Document& item) { return item["ProcessName"].text == process; });
}

// With several possible values, the first is only a default that a real node's label may replace.
void set_label(DeclaredNode& node, const std::string& key, const std::vector<std::string>& choices) {
  if (!choices.empty()) (choices.size() == 1 ? node.labels : node.default_labels)[key] = choices.front();
}

std::optional<cloud::Tag> template_tag(std::string_view kind, const std::string& key, const std::string& value) {
  const std::string prefix = fmt::format("{}{}/", template_prefix, kind);
  const std::size_t at = key.find(prefix);
  if (at == std::string::npos) return std::nullopt;
  return cloud::Tag{"tag " + key, key.substr(at + prefix.size()), value};
}

void add_node_group(Description& description, const Document& node_group) {
  DeclaredNode& node = description.group.declared;
  if (const std::string* name = description.group.labels.find("eks:nodegroup-name")) {
    node.labels["eks.amazonaws.com/nodegroup"] = *name;
  }
  if (node_group["capacityType"].present())
    node.labels["eks.amazonaws.com/capacityType"] = node_group["capacityType"].text;
  if (node_group["amiType"].text.starts_with("WINDOWS")) node.labels["kubernetes.io/os"] = "windows";
  for (const Document& label : node_group["labels"].children) node.labels[label.name] = label.text;
  const Labels effects{
      {"NO_SCHEDULE", "NoSchedule"}, {"NO_EXECUTE", "NoExecute"}, {"PREFER_NO_SCHEDULE", "PreferNoSchedule"}};
  for (const Document& taint : node_group["taints"].children) {
    const std::string* effect = effects.find(taint["effect"].text);
    const std::string value = taint["value"].text + ":" + (effect != nullptr ? *effect : taint["effect"].text);
    cloud::take_taint({"the node group's taint " + taint["key"].text, taint["key"].text, value}, node.taints,
                      description.notices);
  }
}

void add_tags(Description& description, const Document& node_group) {
  Group& group = description.group;
  std::vector<std::string>& notices = description.notices;
  for (const auto& [key, value] : group.labels) {
    if (const auto tag = template_tag("label", key, value)) cloud::take_label(*tag, group.declared.labels, notices);
    if (const auto tag = template_tag("taint", key, value)) cloud::take_taint(*tag, group.declared.taints, notices);
    if (const auto tag = template_tag("resources", key, value))
      cloud::take_resource(*tag, group.declared.resources, notices);
    if (const auto tag = template_tag("autoscaling-options", key, value))
      cloud::take_option(*tag, group.options, notices);
  }
  for (const Document& given : node_group["tags"].children) {
    if (const auto tag = template_tag("resources", given.name, given.text)) {
      cloud::take_resource(*tag, group.declared.resources, notices);
    }
  }
}

// Empty for a launch that has got no instance.
std::string instance_in(const std::string& description) {
  const std::size_t at = description.find(": i-");
  if (at == std::string::npos) return "";
  return description.substr(at + 2, description.find_first_of(" .,", at + 2) - at - 2);
}

bool is_launch(const Document& activity) {
  const std::string& what = activity["Description"].text;
  // Of a warm pool's activities, only moving an instance out of the pool adds one to the group.
  if (what.find("warm pool") != std::string::npos) return what.starts_with("Launching a new EC2 instance from");
  return !what.starts_with("Terminating") && !what.starts_with("Detaching") && !what.starts_with("Moving");
}

}  // namespace

Labels parse_discovery(const std::vector<std::string>& specs) {
  constexpr std::string_view prefix = "asg:tag=";
  Labels tags;
  for (const std::string& spec : specs) {
    const auto refuse = [&](std::string_view fix) {
      return InputError(fmt::format("--node-group-auto-discovery={}: {}", excerpt(spec), fix));
    };
    const std::string_view text = trim(spec);
    const auto items = split_list(text.starts_with(prefix) ? text.substr(prefix.size()) : "");
    if (items.empty()) throw refuse("write asg:tag=KEY,KEY=VALUE");
    for (const std::string_view item : items) {
      const std::size_t equals = item.find('=');
      const std::string key(trim(item.substr(0, equals)));
      const std::string value(equals == std::string_view::npos ? "" : trim(item.substr(equals + 1)));
      if (key.empty()) throw refuse("a tag has no key");
      std::string& known = tags[key];
      if (!known.empty() && !value.empty() && known != value) {
        throw refuse(fmt::format("a group must match every tag given, so {} cannot have two values", key));
      }
      if (known.empty()) known = value;
    }
  }
  return tags;
}

Description describe_group(const Document& group, const Labels& discovery) {
  Description description{
      .group = {.id = GroupId(group.need_text("AutoScalingGroupName")),
                .min_size = group.need_count("MinSize"),
                .max_size = group.need_count("MaxSize"),
                .target = group.need_count("DesiredCapacity"),
                .revert_hint = "a scaling policy, a scheduled action or a template may own its size",
                .provider_id_scheme = "aws://"}};
  Group& described = description.group;
  description.least = described.min_size;
  description.most = described.max_size;
  description.revision = std::to_string(described.min_size);
  for (const Document& tag : group["Tags"].children) described.labels[tag["Key"].text] = tag["Value"].text;
  description.matches = matches(described.labels, discovery);
  if (const std::string* cluster = described.labels.find("eks:cluster-name")) described.cluster = *cluster;
  if (group["AvailabilityZones"].children.size() > 1 && !is_suspended(group, "AZRebalance")) {
    described.rebalanced_zones = zones_of(group);
  }
  add_instances(description, group);
  if (group["Status"].text.starts_with("Delete")) described.paused = Impediment("it is being deleted");
  if (is_suspended(group, "Launch")) described.cannot_grow = Impediment("its Launch process is suspended");
  if (!counts_instances(group)) {
    described.problem =
        Impediment("its desired capacity does not count instances; remove its weights and its capacity type");
  }
  return description;
}

bool replaces_unhealthy(const Document& group) {
  return !is_suspended(group, "HealthCheck") && !is_suspended(group, "ReplaceUnhealthy") &&
         !is_suspended(group, "Terminate");
}

std::set<MachineId> unhealthy_instances(const Document& group) {
  std::set<MachineId> ids;
  for (const Document& instance : group["Instances"].children) {
    if (is_unhealthy(instance)) ids.emplace(instance["InstanceId"].text);
  }
  return ids;
}

std::set<MachineId> reserved_instances(const std::vector<Document>& reservations) {
  std::set<MachineId> ids;
  for (const Document& reservation : reservations) {
    for (const Document& instance : reservation["instancesSet"].children) ids.emplace(instance.need_text("instanceId"));
  }
  return ids;
}

void declare(Description& description, const Document& group, const Shape& shape, const Document& node_group,
             const std::string& region) {
  DeclaredNode& node = description.group.declared;
  node = {.resources = shape.resources,
          .labels = {{"topology.kubernetes.io/region", region}},
          .default_labels = {{"kubernetes.io/arch", "amd64"}, {"kubernetes.io/os", "linux"}},
          .revision = shape.revision};
  set_label(node, "kubernetes.io/arch", shape.architectures);
  set_label(node, "node.kubernetes.io/instance-type", shape.types);
  const std::vector<std::string> zones = zones_of(group);
  set_label(node, "topology.kubernetes.io/zone", zones);
  set_label(node, "topology.ebs.csi.aws.com/zone", zones);
  add_tags(description, node_group);
  // A tag only describes new nodes, and may be stale. What EKS says is what they get.
  add_node_group(description, node_group);
  if (node.resources.pods == 0 && node.resources.millicores > 0) node.resources.pods = cloud::usual_pod_limit;
  node.default_labels.erase_if([&](const Labels::Entry& guess) { return node.labels.contains(guess.first); });
}

void read_activities(Description& description, const Document& activities, Time now) {
  std::optional<cloud::Shortage> failure;
  Time last_try;
  for (const Document& activity : activities.children) {
    const std::optional<Time> began = parse_time(trim(activity["StartTime"].text));
    if (!began || !is_launch(activity)) continue;
    const std::string& status = activity["StatusCode"].text;
    const std::string& message = activity["StatusMessage"].text;
    if (status == "Failed" || status == "Cancelled") {
      if (!failure || began > failure->at) failure = {message.empty() ? "a launch failed" : message, began};
      continue;
    }
    last_try = std::max(last_try, *began);
    const MachineId id(instance_in(activity["Description"].text));
    const std::vector<Machine>& machines = description.group.machines;
    const bool unlisted = std::ranges::find(machines, id, &Machine::id) == machines.end();
    const bool recent = status != "Successful" || (!id.empty() && now - *began < listing_delay);
    description.launching = description.launching || (unlisted && recent);
  }
  if (failure && failure->at >= last_try - next_try) description.shortage = std::move(failure);
}

}  // namespace nodetide::aws
