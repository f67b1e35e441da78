#include "test/simulation/checker/supply.hpp"

#include <algorithm>

namespace nodetide::checking {
namespace {

bool is_within(const CheckContext& context, Time since, Duration allowed) {
  return context.world.now() + context.slack() < since + allowed;
}

Duration provision_time_of(const CheckContext& context, const Group& group) {
  return group.options.provision_time.value_or(context.settings.nodes.provision_time);
}

bool follows_dropout(const CheckContext& context, const View::Known& known) {
  return context.world.now() < known.last_dropout + provision_time_of(context, *known.group) + dropout_memory;
}

class Supply {
 public:
  Supply(const CheckContext& context, const View& view) : context_(context), view_(view) {}

  Layout gather(const std::map<GroupId, int>& targets) {
    layout_ = view_.layout([&](const Pod& pod) { return frees_its_room(pod) ? Presence::Gone : Presence::Stays; });
    for (Site& site : layout_.sites) {
      view_.add_daemons(site);
      add_nominees(site);
      const Machine* machine = view_.owner_of(site.node.name).second;
      if (machine != nullptr && (machine->deleting || machine->mark != Mark::None)) site.open = false;
    }
    for (const auto& [id, known] : view_.groups) {
      const auto target = targets.find(id);
      add_arriving(known, target != targets.end() ? target->second : known.group->target);
    }
    return std::move(layout_);
  }

 private:
  [[nodiscard]] bool frees_its_room(const Pod& pod) const {
    const Time now = context_.process_now();
    return pod.deleted && !pod.shape->daemon && now < *pod.deleted && *pod.deleted < now + 1min;
  }

  // Pods that trigger no scale-up may still be nominated to a node by the scheduler.
  void add_nominees(Site& site) const {
    for (const auto& [name, pod] : view_.pods) {
      const bool promised = pod->nominated == site.node.name && must_stay_or_move(*pod, context_.settings);
      if (promised && !deserves_a_node(*pod, context_.settings)) site.guests.push_back({pod->shape});
    }
  }

  // Allowance: a node that was not watched from its start, and runs a pod that no longer fits it, looks like one that
  // worked and then broke. Nothing shows that the pod was bound through spec.nodeName.
  [[nodiscard]] bool seems_to_have_served(const Machine& machine) const {
    return view_.intruded.contains(NodeName(machine.node_key)) && machine.created <= view_.listed + context_.slack();
  }

  // A replacement's time does not start anew when its node registers. Waiting for it longer would break invariant 4.
  [[nodiscard]] bool is_late_replacement(const View::Known& known, const Machine& machine, const Node& node) const {
    return !node.ready && follows_dropout(context_, known) &&
           !is_awaited(context_, known, machine.created.value_or(Time{}));
  }

  void add_arriving(const View::Known& known, int target) {
    const Group& group = *known.group;
    const simulated::GroupSpec& spec = context_.world.cloud.spec(group.id);
    if (!is_honest(group, spec) || group.paused || group.problem) return;
    std::vector<Site>& sites = layout_.sites;
    const bool filling =
        !group.shortage && is_awaited(context_, known, known.short_since.value_or(context_.world.now()));
    int coming = filling ? std::max(0, target - places_filled(group)) : 0;
    for (const Machine& machine : group.machines) {
      if (machine.deleting || machine.mark != Mark::None || machine.failure) continue;
      const auto site = std::ranges::find(sites, NodeName(machine.node_key), [](const Site& s) { return s.node.name; });
      if (site == sites.end()) {
        const bool had_node = machine.joined || view_.was_ready.contains(NodeName(machine.node_key));
        if (!had_node && is_awaited(context_, known, machine.created.value_or(Time{}))) ++coming;
      } else if (is_still_promised(context_, view_, site->node) && !seems_to_have_served(machine) &&
                 !is_late_replacement(known, machine, site->node)) {
        site->node = view_.new_site(spec, machine.node_key).node;
        site->open = true;
      }
    }
    for (; coming > 0; --coming) sites.push_back(view_.new_site(spec, "coming-" + std::to_string(sites.size())));
  }

  const CheckContext& context_;
  const View& view_;
  Layout layout_;
};

}  // namespace

Layout supply_in(const CheckContext& context, const View& view, const std::map<GroupId, int>& targets) {
  return Supply(context, view).gather(targets);
}

bool is_awaited(const CheckContext& context, const View::Known& known, Time since) {
  const Duration provision = provision_time_of(context, *known.group);
  // Allowance: a machine that replaces one which never joined gets only the rest of that one's provision time.
  return is_within(context, follows_dropout(context, known) ? std::min(since, known.first_dropout) : since, provision);
}

bool is_still_promised(const CheckContext& context, const View& view, const Node& node) {
  const auto [group, machine] = view.owner_of(node.name);
  if (group == nullptr) return false;
  const View::Known& known = *view.groups.find(group->id);
  const Duration startup = std::min(provision_time_of(context, *group),
                                    group->options.startup_time.value_or(context.settings.nodes.startup_time));
  // Whatever a node loses after it has started does not come back by waiting.
  const Duration lacking = context.world.cloud.spec(group->id).startup.time;
  const bool starting = node.ready ? context.world.now() < node.first_ready.value_or(Time{}) + lacking
                                   : !machine->joined && !*view.was_ready.find(node.name);
  return starting && is_within(context, node.created, startup) && !machine->outdated &&
         machine->created >= known.defined && machine->mark == Mark::None && !node.marks.cordoned &&
         !node.marks.deletion_taint && !node.marks.intent;
}

}  // namespace nodetide::checking
