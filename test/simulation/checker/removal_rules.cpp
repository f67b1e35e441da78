#include "test/simulation/checker/removal_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace nodetide::checking {
namespace {

std::string stale_among(const View& view, std::initializer_list<Source> sources) {
  const auto* stale = std::ranges::find_if(sources, [&](Source source) { return !view.is_live(source); });
  return stale != sources.end() ? fmt::format("the view of {} is not live", name_of(*stale)) : "";
}

}  // namespace

void RemovalRules::witness(const simulated::Happening& happening) {
  if (const auto* issued = std::get_if<simulated::Issued>(&happening)) take_command(issued->command->action);
  // A drain does not go on past the process or the actor that began it.
  if (std::holds_alternative<simulated::Started>(happening)) draining_.clear();
  const auto* crashed = std::get_if<simulated::Crashed>(&happening);
  if (crashed != nullptr && crashed->actor.role == Role::ScaleDown) draining_.clear();
  if (crashed != nullptr && crashed->actor.role == Role::Actuator) draining_.erase(NodeName(crashed->actor.name));
}

void RemovalRules::take_command(const Action& action) {
  const auto check_doubt = [&](const NodeName& node, std::string_view step) {
    court_.judge(9, decision_beats, [&](const View& view) {
      const std::string doubt = doubt_about(view, node);
      return doubt.empty() ? "" : fmt::format("node {} was {} although {}", node.value, step, doubt);
    });
  };
  std::visit(
      Overloaded{[&](const BeginRemoval& begin) {
                   check_doubt(begin.node, "tainted");
                   if (!begun_.insert(begin.intent.id).second) return;
                   court_.judge(3, decision_beats, [&](const View& view) { return undercut_by(view, begin.node); });
                 },
                 [&](const EvictPods& order) {
                   check_doubt(order.node, "drained");
                   check_eviction(order);
                 },
                 [&](const UndoRemoval& undo) { draining_.erase(undo.node); },
                 [&](const RemoveMachines& removal) {
                   court_.judge(9, decision_beats, [&](const View& view) {
                     const std::string stale = stale_among(view, {Source::Pods, Source::Nodes, Source::Groups});
                     return stale.empty() ? ""
                                          : "machines of " + removal.group.value + " were removed although " + stale;
                   });
                 },
                 [](const auto&) {}},
      action);
}

std::string RemovalRules::doubt_about(const View& view, const NodeName& node) const {
  std::string stale = stale_among(view, {Source::Pods, Source::Nodes, Source::Groups, Source::Budgets,
                                         Source::ReplicaSets, Source::DaemonSets, Source::Claims, Source::Volumes});
  if (!stale.empty()) return stale;
  if (court_.process_now() - view.last_beat > heartbeat_patience) return "no heartbeat has come for too long";
  const Group* group = view.owner_of(node).first;
  const Shared<Node>* known = view.nodes.find(node);
  if (group == nullptr || known == nullptr) return "it is in no managed group";
  if (!group->rolling.empty() || !group->paused.empty() || !group->problem.empty())
    return "its group is rolling, paused or misconfigured";
  if (!(*known)->doubt.empty() || (*known)->scale_down_disabled) return "it is not understood, or has opted out";
  for (const Shared<Pod>& pod : view.pods_on(node)) {
    if (!pod->deleted && !pod->shape->daemon && !pod->shape->doubt.empty())
      return "pod " + pod->id().text() + " cannot be modelled";
  }
  return "";
}

std::string RemovalRules::undercut_by(const View& view, const NodeName& node) const {
  std::int64_t millicores = 0;
  for (const auto& [name, other] : view.nodes) {
    if (name != node && !other->marks.deletion_taint) millicores += other->capacity.millicores;
  }
  if (millicores >= court_.limits.cores.min * 1000) return "";
  return fmt::format("removing {} leaves {} cores, below the minimum of {}", node.value, millicores / 1000,
                     court_.limits.cores.min);
}

bool RemovalRules::has_places(const View& view, const std::set<NodeName>& drained, const std::set<NodeName>& closed,
                              Spread spread) const {
  std::vector<Shared<PodShape>> moving;
  // Allowance: terminating pods are about to free their room, and expendable ones give way.
  Sites sites = view.sites([&](const Pod& pod) {
    if (pod.deleted || !must_stay_or_move(pod, court_.settings)) return !pod.deleted && pod.shape->daemon;
    if (drained.contains(pod.node)) moving.push_back(pod.shape);
    return !drained.contains(pod.node);
  });
  for (Site& site : sites) {
    if (!closed.contains(site.node.name)) continue;
    site.open = false;
    site.node.taints.push_back({.key = std::string(deletion_taint_key)});
  }
  return may_all_fit(std::move(sites), moving, spread);
}

void RemovalRules::check_eviction(const EvictPods& order) {
  std::erase_if(draining_, [&](const NodeName& node) { return !court_.view().nodes.contains(node); });
  const bool only_drain = draining_.empty() && last_eviction_ < court_.world.now() - 1min;
  std::set<NodeName> others = draining_;
  others.erase(order.node);
  draining_.insert(order.node);
  last_eviction_ = court_.world.now();
  court_.judge(2, decision_beats, [&](const View& view) -> std::string {
    const auto unsettled = [](const auto& entry) { return entry.second->node.empty(); };
    const auto tainted = [&](const auto& entry) {
      return entry.first != order.node && entry.second->marks.deletion_taint;
    };
    // Allowance: pods that are on their way elsewhere can even out a spread, and where they go is the planner's secret.
    const bool alone =
        only_drain && std::ranges::none_of(view.pods, unsettled) && std::ranges::none_of(view.nodes, tainted);
    if (!has_places(view, {order.node}, draining_, alone ? Spread::Honoured : Spread::Ignored)) {
      return "pods were evicted from " + order.node.value + " with no place to go";
    }
    // Allowance: the other drains may have lost their places to new pods, which is no fault of this one.
    if (others.empty() || has_places(view, draining_, draining_, Spread::Ignored)) return "";
    if (!has_places(view, others, draining_, Spread::Ignored)) return "";
    return "pods were evicted from " + order.node.value + " to places that another drain needs";
  });
}

}  // namespace nodetide::checking
