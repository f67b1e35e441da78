#include "planning/node_template.hpp"

#include <algorithm>
#include <array>

#include "messages/priority.hpp"
#include "planning/fit.hpp"
#include "planning/taint_kinds.hpp"

namespace nodetide {
namespace {

bool has_taint(const std::vector<Taint>& taints, const Taint& taint) {
  return std::ranges::find(taints, taint) != taints.end();
}

// A pod that does not tolerate the taint could only have landed before it.
bool added_later(const Taint& taint, const NodeState& state) {
  return std::ranges::any_of(state.pods, [&](const Shared<Pod>& pod) {
    return !is_resident(*pod) && !admits(taint, pod->shape->tolerations);
  });
}

void add_missing(Labels& labels, const Labels& more) {
  for (const auto& [key, value] : more) {
    if (!labels.contains(key)) labels[key] = value;
  }
}

void add_missing(Resources& resources, const Resources& more) {
  more.for_each([&](std::string_view name, std::int64_t amount) {
    if (resources.get(name) == 0) resources.set(name, amount);
  });
}

void add_missing(Node& node, const Node& more) {
  add_missing(node.labels, more.labels);
  add_missing(node.capacity, more.capacity);
  add_missing(node.allocatable, more.allocatable);
}

Node undeclared_part(const Node& node, const std::vector<std::string>& declared_keys) {
  Node part{.labels = node.labels,
            .capacity = {.other = node.capacity.other},
            .allocatable = {.other = node.allocatable.other}};
  for (const std::string& key : declared_keys) {
    part.labels.erase(key);
    part.capacity.other.erase(key);
    part.allocatable.other.erase(key);
  }
  return part;
}

bool has_daemons(const LiveNode& live, Time now) {
  const std::optional<Time>& ready = live.state->node->first_ready;
  return ready && now - *ready >= daemons_landed;
}

class Learner {
 public:
  Learner(const GroupView& view, const Snapshot& snapshot, const Settings& settings, Time now)
      : view_(view), declared_(view.group->declared), snapshot_(snapshot), settings_(settings), now_(now) {}

  Shared<NodeTemplate> derive(const std::vector<LiveNode>& nodes, Teaching& teaching) const {
    std::vector<LiveNode> teachers;
    std::ranges::copy_if(nodes, std::back_inserter(teachers), [&](const LiveNode& live) { return can_teach(live); });
    bool complete = false;
    if (!teachers.empty()) {
      const LiveNode& best = *std::ranges::max_element(teachers, {}, [&](const LiveNode& live) {
        return std::tuple(!live.young, has_daemons(live, now_), live.member->since);
      });
      learn(teachers, best, teaching);
      complete = has_daemons(best, now_);
    } else {
      age(teaching, nodes);
    }

    std::optional<NodeTemplate> blueprint = teaching.sample;
    if (!blueprint) blueprint = from_declaration();
    if (!blueprint && !nodes.empty()) blueprint = from_any(nodes);
    if (!blueprint) return {};
    apply_declaration(*blueprint);
    if (!teaching.sample) add_missing(blueprint->node, teaching.inherited);

    add_daemons(*blueprint, complete && !settings_.nodes.force_daemons);
    return share(std::move(*blueprint));
  }

 private:
  void age(Teaching& teaching, const std::vector<LiveNode>& nodes) const {
    if (teaching.sample && now_ - teaching.sampled > settings_.nodes.template_lifetime) teaching = {};
    if (teaching.sample && !teaching.witnessed && nodes.empty() && now_ - teaching.sampled >= hearsay_lifetime) {
      std::erase_if(teaching.sample->node.taints, [&](const Taint& t) { return !has_taint(declared_.taints, t); });
    }
    // After a restart, only the older nodes themselves can say what their kubelets add.
    const auto older = std::ranges::find_if(nodes, [](const LiveNode& live) { return !live.member->outdated; });
    if (teaching.sample || teaching.declared_anew || older == nodes.end()) return;
    teaching.inherited = undeclared_part(*older->state->node, teaching.retracted);
    teaching.inherited.labels.erase(hostname_label);
  }

  [[nodiscard]] bool can_teach(const LiveNode& live) const {
    const Member& member = *live.member;
    const Node& node = *live.state->node;
    return member.standing == Standing::Running && !member.outdated && member.since >= view_.definition.since &&
           !member.tainted && !node.marks.cordoned && node.doubt.empty();
  }

  [[nodiscard]] std::vector<Taint> ordinary(std::vector<Taint> taints) const {
    std::erase_if(taints,
                  [&](const Taint& t) { return classify(t, settings_.nodes, declared_) != TaintKind::Ordinary; });
    return taints;
  }

  [[nodiscard]] NodeTemplate copy_of(const NodeState& state) const {
    const Node& node = *state.node;
    NodeTemplate sample{.node = {.labels = node.labels,
                                 .taints = ordinary(node.taints),
                                 .capacity = node.capacity,
                                 .allocatable = node.allocatable,
                                 .ready = true},
                        .taught_by = node.name};
    sample.node.labels.erase(hostname_label);
    for (const Shared<Pod>& pod : state.pods) {
      if (is_resident(*pod) && !pod->deleted) sample.pods.push_back(pod);
    }
    if (const AttachLimits* limits = snapshot_.cluster.attach_limits(node.name))
      sample.attach_limits = limits->by_driver;
    return sample;
  }

  void learn(const std::vector<LiveNode>& teachers, const LiveNode& best, Teaching& teaching) const {
    NodeTemplate sample = copy_of(*best.state);
    std::vector<Taint> constant = teaching.constant_taints.value_or(sample.node.taints);
    for (const LiveNode& live : teachers) {
      const Node& node = *live.state->node;
      std::erase_if(constant, [&](const Taint& taint) {
        return !has_taint(node.taints, taint) ||
               (!has_taint(declared_.taints, taint) && added_later(taint, *live.state));
      });
      // A label on some nodes only was put there by hand.
      if (!live.young)
        sample.node.labels.erase_if([&](const auto& label) { return !node.labels.contains(label.first); });
    }
    sample.node.taints = constant;
    if (best.young) {
      // What it lacks may yet appear, and a taint that nobody declared may yet go.
      std::erase_if(sample.node.taints, [&](const Taint& taint) {
        return !has_taint(declared_.taints, taint) &&
               !(teaching.sample && has_taint(teaching.sample->node.taints, taint));
      });
      if (teaching.sample) add_missing(sample.node, teaching.sample->node);
    }
    const bool witnessed = teaching.witnessed || std::ranges::any_of(teachers, &LiveNode::young);
    teaching = {std::move(sample), now_, std::move(constant), witnessed};
  }

  [[nodiscard]] std::optional<NodeTemplate> from_declaration() const {
    if (declared_.resources.millicores == 0 || declared_.resources.memory_bytes == 0) return std::nullopt;
    NodeTemplate blueprint{.node = {.taints = ordinary(declared_.taints), .ready = true}};
    if (declared_.resources.pods == 0) blueprint.node.capacity.pods = blueprint.node.allocatable.pods = 110;
    return blueprint;
  }

  [[nodiscard]] NodeTemplate from_any(const std::vector<LiveNode>& nodes) const {
    const auto cordoned_by_others = [](const Node& node) {
      return node.marks.cordoned && !(node.marks.intent && node.marks.intent->cordoned);
    };
    const LiveNode& best = *std::ranges::max_element(nodes, {}, [&](const LiveNode& live) {
      return std::tuple(!cordoned_by_others(*live.state->node), live.state->node->ready, live.member->since);
    });
    NodeTemplate blueprint = copy_of(*best.state);
    blueprint.node.marks.cordoned = cordoned_by_others(*best.state->node) && !settings_.growth.from_unschedulable;
    return blueprint;
  }

  void apply_declaration(NodeTemplate& blueprint) const {
    Node& node = blueprint.node;
    add_missing(node,
                Node{.labels = declared_.labels, .capacity = declared_.resources, .allocatable = declared_.resources});
    add_missing(node.labels, declared_.default_labels);
    for (const auto& [driver, limit] : declared_.attach_limits) {
      if (!blueprint.attach_limits.contains(driver)) blueprint.attach_limits[driver] = limit;
    }
    if (blueprint.taught_by.empty()) add_beta_labels(node.labels);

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

  void add_daemons(NodeTemplate& blueprint, bool critical_only) const {
    NodeState state = instantiate(blueprint, NodeName("template"));
    for (const auto& [id, daemon_set] : snapshot_.daemon_sets) {
      const PodShape& shape = *daemon_set->shape;
      if (daemon_set->pinned || (critical_only && (shape.priority < node_critical_priority || !shape.may_preempt)))
        continue;
      // One that does not fit stays pending, and takes no room.
      if (has_sibling(blueprint.pods, shape) || check_locally(shape, state)) continue;
      blueprint.pods.push_back(
          share(Pod{.name = id.name, .shape = daemon_set->shape, .scheduling = Scheduling::Bound}));
      state.pods.push_back(blueprint.pods.back());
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

Shared<NodeTemplate> derive_template(const GroupView& view, const std::vector<LiveNode>& nodes, Teaching& teaching,
                                     const Snapshot& snapshot, const Settings& settings, Time now) {
  return Learner(view, snapshot, settings, now).derive(nodes, teaching);
}

Teaching redefine(const Teaching& teaching, const DeclaredNode& before, const DeclaredNode& after) {
  if (before.revision != after.revision) return {.declared_anew = true};
  Teaching left{.retracted = teaching.retracted, .declared_anew = teaching.declared_anew};
  const auto retract = [&](std::string_view key) {
    if (std::ranges::find(left.retracted, key) == left.retracted.end()) left.retracted.emplace_back(key);
  };
  for (const Labels* labels : {&before.labels, &before.default_labels}) {
    for (const auto& [key, value] : *labels) retract(key);
  }
  for (const auto& [name, amount] : before.resources.other) retract(name);
  left.inherited = undeclared_part(teaching.sample ? teaching.sample->node : teaching.inherited, left.retracted);
  return left;
}

Shared<Node> as_promised(const NodeState& state, const NodeTemplate* blueprint, const DeclaredNode& declared,
                         const Settings& settings) {
  Node node = *state.node;
  const bool started = node.ready;
  node.ready = true;
  std::erase_if(node.taints, [&](const Taint& taint) {
    if (taint.effect == TaintEffect::PreferNoSchedule) return false;
    const TaintKind kind = classify(taint, settings.nodes, declared);
    if (kind == TaintKind::Startup) return true;
    if (kind == TaintKind::Transient) return !started;
    return blueprint != nullptr && !has_taint(blueprint->node.taints, taint) && !added_later(taint, state);
  });
  if (blueprint != nullptr) {
    Node expected = blueprint->node;
    // Guesses and their twins are no promise; a started node that lacks them never gets them.
    if (started) {
      expected.labels.erase_if([&](const auto& label) {
        return label.first.find("beta.kubernetes.io/") != std::string::npos && !declared.labels.contains(label.first);
      });
    }
    add_missing(node, expected);
  }
  return node == *state.node ? Shared<Node>() : share(std::move(node));
}

bool has_sibling(const std::vector<Shared<Pod>>& pods, const PodShape& shape) {
  return std::ranges::any_of(pods, [&](const Shared<Pod>& pod) {
    return pod->shape->space == shape.space && pod->shape->owner == shape.owner;
  });
}

Shared<Pod> pod_for_node(const Pod& pod, const NodeName& node) {
  return share(
      Pod{.name = pod.name + "@" + node.value, .shape = pod.shape, .scheduling = Scheduling::Bound, .node = node});
}

NodeState instantiate(const NodeTemplate& blueprint, const NodeName& name) {
  Node node = blueprint.node;
  node.name = name;
  node.labels[std::string(hostname_label)] = name.value;
  NodeState state{.node = share(std::move(node))};
  for (const Shared<Pod>& pod : blueprint.pods) {
    state.pods.push_back(pod_for_node(*pod, name));
    state.requested += pod->shape->requests;
  }
  std::ranges::sort(state.pods, {}, [](const Shared<Pod>& pod) { return std::tie(pod->shape->space, pod->name); });
  return state;
}

}  // namespace nodetide
