#include "test/simulation/checker/need.hpp"

#include <algorithm>

namespace nodetide::checking {
namespace {

using Shapes = std::map<Digest, Shared<PodShape>>;

// A new node will come to be what its group makes now, and nobody has taken it out of use.
bool will_match(const Node& node, const Machine& machine, const View::Known& known) {
  return !machine.outdated && machine.created >= known.defined && !node.marks.cordoned && !node.marks.deletion_taint &&
         !node.marks.intent;
}

// The nodes that the core must count on. Allowance: whatever it may reasonably have given up on is left out.
class Supply {
 public:
  Supply(const Court& court, const View& view) : court_(court), view_(view) {}

  Sites gather(const std::map<GroupId, int>& targets) {
    sites_ = view_.sites([&](const Pod& pod) { return !frees_its_room(pod); });
    for (Site& site : sites_) {
      view_.add_daemons(site);
      add_nominees(site);
      const Machine* machine = view_.owner_of(site.node.name).second;
      if (machine != nullptr && (machine->deleting || machine->mark != Mark::None)) site.open = false;
    }
    for (const auto& [id, known] : view_.groups) {
      const auto target = targets.find(id);
      add_arriving(known, target != targets.end() ? target->second : known.group->target);
    }
    return std::move(sites_);
  }

 private:
  [[nodiscard]] bool frees_its_room(const Pod& pod) const {
    const Time now = court_.process_now();
    return pod.deleted && !pod.shape->daemon && now < *pod.deleted && *pod.deleted < now + 1min;
  }
  [[nodiscard]] bool is_within(Time since, Duration allowed) const {
    return court_.world.now() + court_.slack() < since + allowed;
  }

  // Whatever a node loses after it has started does not come back by waiting.
  [[nodiscard]] bool is_starting(const Node& node, const simulated::GroupSpec& spec) const {
    return !node.first_ready || (node.ready && court_.world.now() < *node.first_ready + spec.startup.time);
  }

  // Pods that buy no node may still have room promised to them by the scheduler.
  void add_nominees(Site& site) const {
    for (const auto& [name, pod] : view_.pods) {
      const bool promised = pod->nominated == site.node.name && must_stay_or_move(*pod, court_.settings);
      if (promised && !deserves_a_node(*pod, court_.settings)) site.guests.push_back({pod->shape});
    }
  }

  void add_arriving(const View::Known& known, int target) {
    const Group& group = *known.group;
    const simulated::GroupSpec& spec = court_.world.cloud.spec(group.id);
    if (!is_honest(group, spec) || !group.paused.empty() || !group.problem.empty()) return;
    const Duration provision = group.options.provision_time.value_or(court_.settings.nodes.provision_time);
    const Duration startup =
        std::min(provision, group.options.startup_time.value_or(court_.settings.nodes.startup_time));
    const bool filling = group.shortage.empty() && (!known.short_since || is_within(*known.short_since, provision));
    int coming = filling ? std::max(0, target - group.alive()) : 0;
    for (const Machine& machine : group.machines) {
      if (machine.deleting || machine.mark != Mark::None || !machine.failure.empty()) continue;
      const auto site =
          std::ranges::find(sites_, NodeName(machine.node_key), [](const Site& s) { return s.node.name; });
      if (site == sites_.end()) {
        if (!machine.joined && is_within(machine.created.value_or(Time{}), provision)) ++coming;
      } else if (is_within(site->node.created, startup) && is_starting(site->node, spec) &&
                 will_match(site->node, machine, known)) {
        site->node = view_.new_site(spec, machine.node_key).node;
        site->open = true;
      }
    }
    for (; coming > 0; --coming) sites_.push_back(view_.new_site(spec, "coming-" + std::to_string(sites_.size())));
  }

  const Court& court_;
  const View& view_;
  Sites sites_;
};

// The fewest pending pods that could leave the site unable to take a pod of this shape.
int pods_to_fill(const Sites& sites, const Site& site, const PodShape& shape, const Shapes& pending,
                 const Settings& settings) {
  // Allowance: the answer for a spread, or for a constraint that the checker lacks, depends on where other pods go.
  if (!is_modelled(shape) || !shape.spread.empty() || !fits(sites, site, shape)) return 0;
  // Allowance: a pod that may not preempt need not be planned next to expendable pods.
  const auto expendable = [&](const Guest& guest) { return guest.shape->priority < settings.expendable_below; };
  if (!shape.may_preempt && std::ranges::any_of(site.guests, expendable)) return 0;
  PodShape largest;
  bool repelled = false;
  for (const auto& [digest, other] : pending) {
    for (const std::string& key : separators(shape, *other)) {
      if (key != hostname_label) return 0;
      repelled = true;
    }
    other->requests.for_each([&](std::string_view resource, std::int64_t amount) {
      largest.requests.set(resource, std::max(amount, largest.requests.get(resource)));
    });
  }
  if (repelled) return 1;
  const Guest filler{share(std::move(largest))};
  Site filled = site;
  while (has_room(filled, shape)) filled.guests.push_back(filler);
  return static_cast<int>(filled.guests.size() - site.guests.size());
}

// By what the provider declares or by what the group really makes; the core may know either.
bool could_hold(const Group& group, const simulated::GroupSpec& spec, const PodShape& shape) {
  const auto holds = [&](const Resources& resources, const Labels& labels) {
    Site site{.node = {.labels = labels, .allocatable = resources}};
    // A taint that is declared keeps the pod off. One that is not may not be known yet.
    site.node.taints = group.declared.taints;
    // Nor may the size of a disk that is not declared.
    if (group.declared.resources.storage_bytes == 0) site.node.allocatable.storage_bytes = Resources::largest_amount;
    return welcomes(site.node, shape) && has_room(site, shape);
  };
  return holds(group.declared.resources, group.declared.labels) || holds(spec.node.capacity, spec.node.labels);
}

}  // namespace

int most_nodes_needed(const Court& court, const View& view, const GroupId& group, const std::map<GroupId, int>& targets,
                      const std::function<bool(const PodShape&)>& futile) {
  const Group* known = view.group(group);
  if (known == nullptr) return 0;
  const simulated::GroupSpec& spec = court.world.cloud.spec(group);
  Shapes shapes;
  int pending = 0;
  for (const auto& [name, pod] : view.pods) {
    if (!deserves_a_node(*pod, court.settings)) continue;
    shapes[pod->shape->digest] = pod->shape;
    ++pending;
  }
  const Sites sites = Supply(court, view).gather(targets);
  int most = 0;
  for (const auto& [digest, shape] : shapes) {
    if (!could_hold(*known, spec, *shape) || futile(*shape)) continue;
    int left = pending;
    for (const Site& site : sites) left -= pods_to_fill(sites, site, *shape, shapes, court.settings);
    most = std::max(most, left);
  }
  // Pods that are all alike can be packed in only one way, unless balancing deals them out among groups.
  if (shapes.size() != 1 || most == 0 || court.settings.balance.enabled || !is_honest(*known, spec)) return most;
  const int each =
      std::max(1, pods_to_fill({}, view.new_site(spec, "new"), *shapes.begin()->second, shapes, court.settings));
  return (most + each - 1) / each;
}

}  // namespace nodetide::checking
