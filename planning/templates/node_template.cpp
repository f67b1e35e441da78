#include "planning/templates/node_template.hpp"

#include <algorithm>
#include <array>

#include "messages/model/priority.hpp"
#include "planning/fit/filter_node.hpp"
#include "planning/templates/expected_devices.hpp"
#include "planning/templates/future_node.hpp"
#include "planning/templates/node_parts.hpp"
#include "planning/templates/taint_kinds.hpp"
#include "planning/templates/typical_node.hpp"

namespace nodetide {
namespace {

constexpr std::string_view disk_resource = "ephemeral-storage";

void raise_devices(Node& node, const Resources& least) {
  for (const auto& [name, amount] : least.other) {
    if (!is_device(name) || node.allocatable.get(name) >= amount) continue;
    node.capacity.set(name, amount);
    node.allocatable.set(name, amount);
  }
}

// A label on some nodes only was put there by hand, unless one node among several is all that lacks it.
void keep_common_labels(Labels& labels, const std::vector<LiveNode>& representatives) {
  const auto settled = std::ranges::count(representatives, false, &LiveNode::young);
  labels.erase_if([&](const auto& label) {
    const auto lacks_it = [&](const LiveNode& live) {
      return !live.young && !live.state->node->labels.contains(label.first);
    };
    return std::ranges::count_if(representatives, lacks_it) > (settled > 2 ? 1 : 0);
  });
}

Node undeclared_part(const Node& node, const std::vector<std::string>& declared_keys) {
  Node part{.labels = node.labels,
            .capacity = {.storage_bytes = node.capacity.storage_bytes, .other = node.capacity.other},
            .allocatable = {.storage_bytes = node.allocatable.storage_bytes, .other = node.allocatable.other}};
  for (const std::string& key : declared_keys) {
    part.labels.erase(key);
    part.capacity.other.erase(key);
    part.allocatable.other.erase(key);
    if (key == disk_resource) part.capacity.storage_bytes = part.allocatable.storage_bytes = 0;
  }
  return part;
}

bool has_daemons(const LiveNode& live, Time now) {
  const std::optional<Time>& ready = live.state->node->first_ready;
  return ready && now - *ready >= daemons_landed;
}

class TemplateLearner {
 public:
  TemplateLearner(const GroupView& view, const Snapshot& snapshot, const Settings& settings, Time now)
      : view_(view), declared_(view.group->declared), snapshot_(snapshot), settings_(settings), now_(now) {}

  Shared<NodeTemplate> derive(const std::vector<LiveNode>& nodes, LearnedTemplate& learned) const {
    std::vector<LiveNode> representatives;
    std::ranges::copy_if(nodes, std::back_inserter(representatives),
                         [&](const LiveNode& live) { return is_representative(live); });
    bool complete = false;
    if (!representatives.empty()) {
      const std::vector<LiveNode> voters = best_of(representatives);
      learn(representatives, voters, learned);
      complete = has_daemons(voters.front(), now_);
    } else {
      age(learned, nodes);
    }

    std::optional<NodeTemplate> node_template = learned.sample;
    if (!node_template) node_template = from_declaration();
    if (!node_template && !nodes.empty()) node_template = from_any(nodes);
    if (!node_template) return {};
    apply_declaration(*node_template);
    if (!learned.sample) add_missing(node_template->node, learned.inherited);
    // An old node may have lost a device for good. Only a new one can prove the declaration wrong.
    if (!learned.witnessed && declared_.forced_resources.other.empty())
      raise_devices(node_template->node, declared_.resources);
    node_template->disk_unknown =
        node_template->learned_from.empty() && node_template->node.allocatable.storage_bytes == 0;

    add_devices(node_template->node, learned);
    if (!view_.group->headroom.empty()) node_template->labelled_group = view_.group->id;
    add_daemons(*node_template, complete && !settings_.nodes.force_daemons);
    return share(std::move(*node_template));
  }

 private:
  void add_devices(Node& node, const LearnedTemplate& learned) const {
    DevicePools pools = learned.devices;
    add_missing_drivers(pools, declared_.devices);
    snapshot_.cluster.device_catalog().equip(node, std::move(pools));
  }

  // A new node may not have published yet, and a lone one may be restarting its driver. Neither disproves a driver.
  static DevicePools learn_devices(const std::vector<LiveNode>& representatives, const DevicePools& known) {
    std::vector<const Node*> nodes;
    for (const LiveNode& live : representatives) {
      if (live.state->node->devices) nodes.push_back(live.state->node.get());
    }
    DevicePools pools = typical_devices(nodes);
    if (std::ranges::count(representatives, false, &LiveNode::young) < 2) add_missing_drivers(pools, known);
    return pools;
  }

  void age(LearnedTemplate& learned, const std::vector<LiveNode>& nodes) const {
    if (learned.sample && now_ - learned.sampled > settings_.nodes.template_lifetime) learned = {};
    if (learned.sample && !learned.witnessed && nodes.empty() && now_ - learned.sampled >= unconfirmed_taint_lifetime) {
      std::erase_if(learned.sample->node.taints, [&](const Taint& t) { return !has_taint(declared_.taints, t); });
    }
    // After a restart, only the older nodes can show what their kubelets add.
    const auto older = std::ranges::find_if(nodes, [](const LiveNode& live) { return !live.member->outdated; });
    if (learned.sample || learned.declared_anew || older == nodes.end()) return;
    learned.inherited = undeclared_part(copy_of({*older}).node, learned.retracted);
    if (declared_.devices.empty()) learned.devices = learn_devices({*older}, learned.devices);
  }

  // The nodes that the template is copied from, the best first. New nodes are used only if there is no settled one.
  [[nodiscard]] std::vector<LiveNode> best_of(const std::vector<LiveNode>& representatives) const {
    const auto rank = [&](const LiveNode& live) {
      return std::tuple(!live.young, has_daemons(live, now_), live.member->since,
                        representatives.back().member - live.member);
    };
    std::vector<LiveNode> voters(std::min(representatives.size(), most_voters));
    std::ranges::partial_sort_copy(representatives, voters, std::greater(), rank, rank);
    std::erase_if(voters, [young = voters.front().young](const LiveNode& live) { return live.young != young; });
    return voters;
  }

  [[nodiscard]] bool is_representative(const LiveNode& live) const {
    const Member& member = *live.member;
    const Node& node = *live.state->node;
    return member.machine_state == MachineState::Running && !member.outdated &&
           member.since >= view_.definition.since && !member.tainted && !node.marks.cordoned && !node.unsupported;
  }

  [[nodiscard]] std::vector<Taint> ordinary(std::vector<Taint> taints) const {
    std::erase_if(taints,
                  [&](const Taint& t) { return classify(t, settings_.nodes, declared_) != TaintKind::Ordinary; });
    return taints;
  }

  [[nodiscard]] NodeTemplate copy_of(const std::vector<LiveNode>& voters) const {
    const NodeState& state = *voters.front().state;
    const Node& node = *state.node;
    std::vector<const Node*> nodes;
    nodes.reserve(voters.size());
    for (const LiveNode& live : voters) nodes.push_back(live.state->node.get());
    NodeTemplate sample{.node = typical_node(nodes, declared_), .learned_from = node.name};
    sample.node.taints = ordinary(node.taints);
    for (const Node* voter : nodes) {
      sample.node.devices = voter->devices;
      strip_devices(sample.node);
    }
    for (const Shared<Pod>& pod : state.pods) {
      if (is_resident(*pod) && !pod->deleted) sample.pods.push_back(pod);
    }
    if (const AttachLimits* limits = snapshot_.cluster.attach_limits(node.name))
      sample.attach_limits = limits->by_driver;
    return sample;
  }

  void learn(const std::vector<LiveNode>& representatives, const std::vector<LiveNode>& voters,
             LearnedTemplate& learned) const {
    const LiveNode& best = voters.front();
    NodeTemplate sample = copy_of(voters);
    keep_common_labels(sample.node.labels, representatives);
    // A group's only node losing a device must not change the node template.
    if (voters.size() == 1 && learned.sample && learned.sample->learned_from == sample.learned_from)
      raise_devices(sample.node, learned.sample->node.allocatable);
    std::vector<Taint> constant = learned.constant_taints.value_or(sample.node.taints);
    for (const LiveNode& live : representatives) {
      const Node& node = *live.state->node;
      std::erase_if(constant, [&](const Taint& taint) {
        return !has_taint(node.taints, taint) ||
               (!has_taint(declared_.taints, taint) && added_later(taint, *live.state));
      });
    }
    sample.node.taints = constant;
    if (best.young) {
      // A new node may still gain what it lacks, and lose undeclared taints.
      std::erase_if(sample.node.taints, [&](const Taint& taint) {
        return !has_taint(declared_.taints, taint) &&
               !(learned.sample && has_taint(learned.sample->node.taints, taint));
      });
      if (learned.sample) add_missing(sample.node, learned.sample->node);
    }
    const bool witnessed = learned.witnessed || std::ranges::any_of(representatives, &LiveNode::young);
    learned = {.sample = std::move(sample),
               .sampled = now_,
               .constant_taints = std::move(constant),
               .witnessed = witnessed,
               .devices = learn_devices(representatives, learned.devices)};
  }

  [[nodiscard]] std::optional<NodeTemplate> from_declaration() const {
    if (declared_.resources.millicores == 0 || declared_.resources.memory_bytes == 0) return std::nullopt;
    NodeTemplate node_template{
        .node = {.taints = ordinary(declared_.taints), .ready = true, .declared_features = std::nullopt}};
    if (declared_.resources.pods == 0) node_template.node.capacity.pods = node_template.node.allocatable.pods = 110;
    return node_template;
  }

  [[nodiscard]] NodeTemplate from_any(const std::vector<LiveNode>& nodes) const {
    const auto cordoned_by_others = [](const Node& node) {
      return node.marks.cordoned && !(node.marks.intent && node.marks.intent->cordoned);
    };
    const LiveNode& best = *std::ranges::max_element(nodes, {}, [&](const LiveNode& live) {
      return std::tuple(!cordoned_by_others(*live.state->node), live.state->node->ready, live.member->since);
    });
    NodeTemplate node_template = copy_of({best});
    node_template.node.marks.cordoned = cordoned_by_others(*best.state->node) && !settings_.scale_up.from_unschedulable;
    return node_template;
  }

  void apply_declaration(NodeTemplate& node_template) const {
    Node& node = node_template.node;
    add_missing(node,
                Node{.labels = declared_.labels, .capacity = declared_.resources, .allocatable = declared_.resources});
    add_missing(node.labels, declared_.default_labels);
    for (const auto& [driver, limit] : declared_.attach_limits) {
      if (!node_template.attach_limits.contains(driver)) node_template.attach_limits[driver] = limit;
    }
    if (node_template.learned_from.empty()) add_beta_labels(node.labels);

    declared_.forced_resources.for_each([&](std::string_view name, std::int64_t amount) {
      // What the kubelet reserves stays reserved.
      const std::int64_t reserved = node.capacity.get(name) - node.allocatable.get(name);
      node.capacity.set(name, amount);
      node.allocatable.set(name, amount - std::max<std::int64_t>(reserved, 0));
    });
    for (const auto& [key, value] : declared_.forced_labels) node.labels[key] = value;
    for (const Taint& taint : ordinary(declared_.forced_taints)) {
      std::erase_if(node.taints, [&](const Taint& t) { return t.key == taint.key && t.effect == taint.effect; });
      node.taints.push_back(taint);
    }
    node.labels.erase(hostname_label);
  }

  static void add_beta_labels(Labels& labels) {
    constexpr auto twins = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"},
         {"topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"},
         {zone_label, "failure-domain.beta.kubernetes.io/zone"},
         {"kubernetes.io/arch", "beta.kubernetes.io/arch"},
         {"kubernetes.io/os", "beta.kubernetes.io/os"}});
    for (const auto& [stable, beta] : twins) {
      if (const std::string* value = labels.find(stable)) add_missing(labels, {{std::string(beta), *value}});
    }
  }

  void add_daemons(NodeTemplate& node_template, bool critical_only) const {
    NodeState state = instantiate(node_template, NodeName("template"));
    const auto is_node_specific = [&](const Shared<Pod>& pod) {
      const Shared<DaemonSet>* owner = snapshot_.daemon_sets.find({pod->shape->namespace_name, pod->shape->owner.name});
      return pod->shape->daemon && owner != nullptr &&
             ((*owner)->pinned || !filters::matches_node_affinity(*(*owner)->shape, *state.node));
    };
    if (std::erase_if(node_template.pods, is_node_specific) > 0)
      state = instantiate(node_template, NodeName("template"));
    for (const auto& [id, daemon_set] : snapshot_.daemon_sets) {
      const PodShape& shape = *daemon_set->shape;
      if (daemon_set->pinned || (critical_only && (shape.priority < node_critical_priority || !shape.may_preempt)))
        continue;
      // A DaemonSet pod that does not fit stays pending, and takes no room.
      if (has_sibling(node_template.pods, shape) || check_locally(shape, state)) continue;
      node_template.pods.push_back(
          share(Pod{.name = id.name, .shape = daemon_set->shape, .scheduling = Scheduling::Bound}));
      state.pods.push_back(node_template.pods.back());
      state.requested += shape.requests;
    }
  }

  const GroupView& view_;
  const DeclaredNode& declared_;
  const Snapshot& snapshot_;
  const Settings& settings_;
  Time now_;
};

}  // namespace

Shared<NodeTemplate> derive_template(const GroupView& view, const std::vector<LiveNode>& nodes,
                                     LearnedTemplate& learned, const Snapshot& snapshot, const Settings& settings,
                                     Time now) {
  return TemplateLearner(view, snapshot, settings, now).derive(nodes, learned);
}

LearnedTemplate redefine(const LearnedTemplate& learned, const DeclaredNode& before, const DeclaredNode& after) {
  if (before.revision != after.revision) return {.declared_anew = true};
  LearnedTemplate left{.retracted = learned.retracted, .declared_anew = learned.declared_anew};
  if (before.devices == after.devices) left.devices = learned.devices;
  const auto retract = [&](std::string_view key) {
    if (std::ranges::find(left.retracted, key) == left.retracted.end()) left.retracted.emplace_back(key);
  };
  for (const Labels* labels : {&before.labels, &before.default_labels}) {
    for (const auto& [key, value] : *labels) retract(key);
  }
  for (const auto& [name, amount] : before.resources.other) retract(name);
  if (before.resources.storage_bytes > 0) retract(disk_resource);
  left.inherited = undeclared_part(learned.sample ? learned.sample->node : learned.inherited, left.retracted);
  return left;
}

}  // namespace nodetide
