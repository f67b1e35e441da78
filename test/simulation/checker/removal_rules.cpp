#include "test/simulation/checker/removal_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "test/simulation/checker/measures.hpp"
#include "test/simulation/checker/placement.hpp"
#include "test/simulation/checker/surge_rules.hpp"

namespace nodetide::checking {
namespace {

std::string stale_among(const View& view, std::initializer_list<Source> sources) {
  const auto* stale = std::ranges::find_if(sources, [&](Source source) { return !view.is_live(source); });
  return stale != sources.end() ? fmt::format("the view of {} is not live", name_of(*stale)) : "";
}

int population_in(const View& view, Digest shape) {
  return static_cast<int>(std::ranges::count_if(
      view.pods, [&](const auto& entry) { return entry.second->shape->digest == shape && !entry.second->deleted; }));
}

}  // namespace

void RemovalRules::witness(const simulated::Happening& happening) {
  if (const auto* issued = std::get_if<simulated::Issued>(&happening)) take_command(issued->command->action);
  // A drain ends with the process or the actor that began it.
  if (std::holds_alternative<simulated::Started>(happening)) draining_.clear();
  const auto* crashed = std::get_if<simulated::Crashed>(&happening);
  if (crashed != nullptr && crashed->actor.role == Role::ScaleDown) draining_.clear();
  if (crashed != nullptr && crashed->actor.role == Role::Actuator) draining_.erase(NodeName(crashed->actor.name));
}

void RemovalRules::take_command(const Action& action) {
  const auto check_unsupported = [&](const NodeName& node, std::string_view step) {
    context_.judge(9, decision_beats, [&](const View& view) {
      const std::string unsupported = unsupported_on(view, node);
      return unsupported.empty() ? "" : fmt::format("node {} was {} although {}", node.value, step, unsupported);
    });
  };
  std::visit(Overloaded{[&](const BeginRemoval& begin) {
                          check_unsupported(begin.node, "tainted");
                          note_leaving_node(begin.node);
                          if (!begun_.insert(begin.intent.id).second) return;
                          context_.judge(3, decision_beats, [&](const View& view) { return undercut_by(view, begin); });
                        },
                        [&](const EvictPods& order) {
                          check_unsupported(order.node, "drained");
                          check_drain(order.node);
                        },
                        [&](const SurgePod& order) {
                          check_unsupported(order.node, "drained");
                          check_drain(order.node);
                        },
                        [&](const UndoRemoval& undo) {
                          draining_.erase(undo.node);
                          if (leaving_nodes_.contains(undo.node))
                            leaving_nodes_[undo.node].ended = context_.world.now();
                        },
                        [&](const RemoveMachines& removal) {
                          context_.judge(9, decision_beats, [&](const View& view) {
                            const std::string stale = stale_among(view, {Source::Pods, Source::Nodes, Source::Groups});
                            return stale.empty()
                                       ? ""
                                       : "machines of " + removal.group.value + " were removed although " + stale;
                          });
                        },
                        [](const auto&) {}},
             action);
}

std::string RemovalRules::unsupported_on(const View& view, const NodeName& node) const {
  std::string stale = stale_among(view, {Source::Pods, Source::Nodes, Source::Groups, Source::Budgets,
                                         Source::ReplicaSets, Source::DaemonSets, Source::Claims, Source::Volumes});
  if (!stale.empty()) return stale;
  if (context_.process_now() - view.last_beat > heartbeat_patience) return "no heartbeat has come for too long";
  const Group* group = view.owner_of(node).first;
  const Shared<Node>* known = view.nodes.find(node);
  if (group == nullptr || known == nullptr) return "it is in no managed group";
  if (group->rolling || group->paused || group->problem) return "its group is rolling, paused or misconfigured";
  if ((*known)->unsupported || (*known)->scale_down_disabled) return "it is not understood, or has opted out";
  for (const Shared<Pod>& pod : view.pods_on(node)) {
    if (!pod->deleted && !pod->shape->daemon && pod->shape->unsupported)
      return "pod " + pod->id().text() + " cannot be modelled";
  }
  return "";
}

std::string RemovalRules::undercut_by(const View& view, const BeginRemoval& begin) const {
  const NodeName& node = begin.node;
  const std::vector<GroupNodes> additions = begin.intent.move.value_or(MoveIntent{}).additions;
  const Shared<Node>* leaving = view.nodes.find(node);
  for (const Measure& measure : measures_of(context_.limits, context_.settings)) {
    if (leaving == nullptr || measure.of((*leaving)->capacity, (*leaving)->labels) == 0) continue;
    std::int64_t left = 0;
    for (const auto& [name, other] : view.nodes) {
      if (name == node || other->marks.deletion_taint) continue;
      left += measure.of(other->capacity, other->labels);
    }
    // Allowance: a move's new nodes are there before its old ones go, and may be counted at their declared size.
    for (const GroupNodes& added : additions) {
      if (const Group* group = view.group(added.group))
        left += added.count * measure.of(*group, context_.world.cloud.spec(added.group)).max;
    }
    if (left >= measure.range.min) continue;
    return fmt::format("removing {} leaves {}, below the minimum of {}", node.value, measure.spelled(left),
                       measure.spelled(measure.range.min));
  }
  return "";
}

void RemovalRules::note_leaving_node(const NodeName& node) {
  const Time now = context_.world.now();
  for (auto& [name, leaving_node] : leaving_nodes_) {
    if (!leaving_node.ended && !context_.view().nodes.contains(name)) leaving_node.ended = now;
  }
  std::erase_if(leaving_nodes_, [&](const auto& entry) { return entry.second.ended.value_or(now) < now - 2min; });
  LeavingNode& leaving_node = leaving_nodes_[node];
  leaving_node.ended.reset();
  for (const Shared<Pod>& pod : context_.view().pods_on(node)) {
    int& most = leaving_node.populations.try_emplace(pod->shape->digest, pod->shape, 0).first->second.second;
    most = std::max(most, population_in(context_.view(), pod->shape->digest));
  }
}

// Pending pods, and the replacements of drained pods that have yet to be created.
std::vector<Shared<PodShape>> RemovalRules::pods_on_their_way(const View& view) const {
  std::vector<Shared<PodShape>> shapes;
  for (const auto& [name, pod] : view.pods) {
    if (pod->node.empty() && must_stay_or_move(*pod, context_.settings)) shapes.push_back(pod->shape);
  }
  for (const auto& [node, leaving_node] : leaving_nodes_) {
    for (const auto& [digest, entry] : leaving_node.populations) {
      const int missing = std::max(0, entry.second - population_in(view, digest));
      shapes.insert(shapes.end(), static_cast<std::size_t>(missing), entry.first);
    }
  }
  return shapes;
}

// Pods of the `drained` nodes must fit elsewhere. Pods of the `emptied` nodes are placed only if that helps.
bool RemovalRules::has_places_without(const View& view, const std::set<NodeName>& drained,
                                      const std::set<NodeName>& emptied) const {
  std::vector<Shared<PodShape>> moving;
  std::vector<Shared<PodShape>> bystanders = pods_on_their_way(view);
  // Allowance: terminating pods are about to free their room, and expendable ones give way.
  Layout layout = view.layout([&](const Pod& pod) {
    if (pod.shape->daemon && !pod.deleted) return Presence::Stays;
    if (pod.deleted || !must_stay_or_move(pod, context_.settings)) return Presence::Yields;
    if (!drained.contains(pod.node) && !emptied.contains(pod.node)) return Presence::Stays;
    // Allowance: a lone replica whose successor exists needs no second place.
    if (context_.settings.drain.surge_before_evict && is_lone_and_may_surge(view, pod) &&
        !siblings_of(view, pod).empty())
      return Presence::Yields;
    (drained.contains(pod.node) ? moving : bystanders).push_back(pod.shape);
    return Presence::Gone;
  });
  for (Site& site : layout.sites) {
    if (!draining_.contains(site.node.name)) continue;
    site.open = false;
    site.node.marks.deletion_taint = context_.world.now();
    site.node.taints.push_back({.key = std::string(deletion_taint_key)});
  }
  return may_all_fit(std::move(layout), moving, bystanders);
}

// Allowance: pending pods, and pods on other nodes that are being removed, may be counted on to even out a spread,
// satisfy an affinity or leave a zone. The checker cannot see which of them the planner moved, or where.
bool RemovalRules::has_places(const View& view, const std::set<NodeName>& drained) const {
  constexpr std::size_t most_tried = 6;
  std::vector<NodeName> others;
  for (const auto& [node, leaving_node] : leaving_nodes_) {
    const auto moves = [&](const Shared<Pod>& pod) {
      return !pod->deleted && must_stay_or_move(*pod, context_.settings);
    };
    if (!leaving_node.ended && !drained.contains(node) && std::ranges::any_of(view.pods_on(node), moves))
      others.push_back(node);
  }
  others.resize(std::min(others.size(), most_tried));
  for (std::size_t subset = 0; subset < std::size_t{1} << others.size(); ++subset) {
    std::set<NodeName> emptied;
    for (std::size_t index = 0; index < others.size(); ++index) {
      if ((subset >> index & 1U) != 0) emptied.insert(others[index]);
    }
    if (has_places_without(view, drained, emptied)) return true;
  }
  return false;
}

void RemovalRules::check_drain(const NodeName& drained) {
  std::erase_if(draining_, [&](const NodeName& node) { return !context_.view().nodes.contains(node); });
  std::set<NodeName> others = draining_;
  others.erase(drained);
  draining_.insert(drained);
  note_leaving_node(drained);
  context_.judge(2, decision_beats, [&](const View& view) -> std::string {
    if (!has_places(view, {drained})) return "pods were evicted from " + drained.value + " with no place to go";
    // Allowance: new pods may have taken the room that other drains counted on, which is not this one's fault.
    if (others.empty() || has_places(view, draining_) || !has_places(view, others)) return "";
    return "pods were evicted from " + drained.value + " to places that another drain needs";
  });
}

}  // namespace nodetide::checking
