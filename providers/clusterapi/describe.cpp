#include "providers/clusterapi/describe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "messages/model/text.hpp"
#include "providers/clusterapi/annotations.hpp"

namespace nodetide::clusterapi {
namespace {

std::int64_t revision_of(const Scalable& set) {
  const std::string* text = set.annotations.find("machinedeployment.clusters.x-k8s.io/revision");
  return text != nullptr ? parse_integer(trim(*text)).value_or(0) : 0;
}

// A direct owner of a group's Machines: one of its MachineSets, or the group itself.
struct Holder {
  const Scalable* object = nullptr;
  bool outdated = false;
  bool has_machines = false;

  [[nodiscard]] bool active() const {
    return has_machines || object->replicas.value_or(0) > 0 || object->status_replicas > 0;
  }
};
using Holders = std::map<Ref, Holder>;

Holders holders_of(const Family& family) {
  const Scalable& group = *family.group;
  if (group.ref.kind != Kind::MachineDeployment) return {{group.ref, Holder{&group}}};
  Holders holders;
  std::int64_t newest = 0;
  for (const Shared<Scalable>& set : family.sets) {
    if (set->owner != group.ref || !group.selector.matches(set->labels)) continue;
    holders[set->ref].object = set.get();
    newest = std::max(newest, revision_of(*set));
  }
  // Between an edit and the controller's answer to it, the MachineSet that will take over does not exist yet.
  const bool unanswered = group.observed_generation.value_or(group.generation) < group.generation;
  for (auto& [ref, holder] : holders) {
    holder.outdated = revision_of(*holder.object) < newest || (unanswered && holder.object->machine != group.machine);
  }
  return holders;
}

void add_machines(const Family& family, Holders& holders, Group& group) {
  std::set<std::string> schemes;
  for (const std::string& id : family.group->provider_ids) schemes.insert(scheme_of(id));
  for (const Shared<MachineObject>& object : family.machines) {
    const auto& owner = object->owner;
    const auto holder = owner ? holders.find(*owner) : holders.end();
    if (holder == holders.end() || !family.group->selector.matches(object->labels)) continue;
    group.machines.emplace_back(object->machine).outdated = holder->second.outdated;
    if (!object->machine.node_key.empty()) schemes.insert(object->provider_id_scheme);
    if (object->machine.deleting) continue;
    holder->second.has_machines = true;
    if (object->obstacle)
      group.cannot_shrink = Impediment(fmt::format("Machine {} {}", object->name.text(), object->obstacle.why()));
  }
  if (schemes.size() == 1) group.provider_id_scheme = *schemes.begin();
}

// Its provider is known to make a Machine for each instance, and to remove the one that is marked.
bool is_of_obedient_kind(const Scalable& pool) {
  constexpr std::array<std::string_view, 3> obedient = {"AzureMachinePool", "DevMachinePool", "DockerMachinePool"};
  return std::ranges::find(obedient, pool.machine.infrastructure.kind) != obedient.end();
}

// A pool's infrastructure provider picks the instance that goes. Some, such as AWS's, never look at the mark.
void require_obedient_pool(const Scalable& pool, Group& group) {
  const std::string& kind = pool.machine.infrastructure.kind;
  if (pool.ref.kind != Kind::MachinePool || group.machines.empty()) return;
  const std::string* promise = pool.annotations.find(obeys_mark_annotation);
  if (is_of_obedient_kind(pool) || (promise != nullptr && trim(*promise) == "true")) return;
  group.cannot_shrink = Impediment(fmt::format(
      "{} is not known to remove the Machine that is annotated delete-machine, so a busy node might go instead; if "
      "it does remove that one, annotate the MachinePool {}=true",
      kind.empty() ? "its infrastructure provider" : kind, obeys_mark_annotation));
}

// A pool with no Machines of its own lists only its instances, and its cloud picks the one that goes.
void add_pool_instances(const Scalable& pool, Group& group) {
  std::set<std::string> uncovered;
  for (const std::string& id : pool.provider_ids) uncovered.insert(node_key(id));
  for (const Machine& machine : group.machines) uncovered.erase(machine.node_key);
  if (uncovered.empty()) return;
  // The list of instances outlasts a pool's last Machine for a moment, and must not pass for machines that stay.
  if (!group.machines.empty() || is_of_obedient_kind(pool)) {
    group.cannot_shrink = Impediment("some of the MachinePool's instances have no Machine yet");
    return;
  }
  group.cannot_shrink =
      Impediment("its infrastructure provider makes no MachinePool Machines, so no one instance can be chosen");
  // The pool says how many have joined, not which.
  const bool joined = pool.node_count >= uncovered.size();
  for (const std::string& key : uncovered) {
    group.machines.push_back(
        {.id = MachineId(pool.ref.name.namespace_name + "/" + key), .node_key = key, .joined = joined});
  }
}

std::string why_rolling(const Scalable& group, const Holders& holders) {
  int active = 0;
  for (const auto& [ref, holder] : holders) {
    if (!holder.active()) continue;
    if (holder.outdated) return fmt::format("a rollout is replacing MachineSet {}", ref.name.name);
    if (!holder.object->fault.empty())
      return fmt::format("{} is not understood: {}", ref.name.name, holder.object->fault);
    if (holder.object->deleting) return fmt::format("{} {} is being deleted", name_of(ref.kind), ref.name.name);
    ++active;
  }
  if (active > 1) return fmt::format("its machines are spread over {} MachineSets", active);
  return group.rolling_out ? "its RollingOut condition is true" : "";
}

std::string why_object_is_paused(const Scalable& object, std::string_view api_group) {
  const std::string annotation = key_of(api_group, "paused");
  const std::string subject = fmt::format("{} {}", name_of(object.ref.kind), object.ref.name.name);
  if (object.annotations.contains(annotation)) return fmt::format("{} has the annotation {}", subject, annotation);
  return object.reports_paused ? subject + " has the condition Paused, as it does while its Cluster is paused" : "";
}

std::string why_paused(const Scalable& group, const Holders& holders, std::string_view api_group) {
  if (group.deleting) return "it is being deleted";
  const std::string delegation = key_of(api_group, "replicas-managed-by");
  const std::string* manager = group.annotations.find(delegation);
  if (group.ref.kind == Kind::MachinePool && manager != nullptr && *manager != "false") {
    return fmt::format("the annotation {} leaves its size to something else", delegation);
  }
  std::string why = why_object_is_paused(group, api_group);
  for (const auto& [ref, holder] : holders) {
    // A retired MachineSet takes no part in scaling.
    if (why.empty() && (holder.active() || !holder.outdated)) why = why_object_is_paused(*holder.object, api_group);
  }
  return why;
}

std::string revert_hint_for(const Scalable& group) {
  if (!group.labels.contains("topology.cluster.x-k8s.io/owned")) {
    return "another controller, such as a GitOps tool, may be setting spec.replicas, or the cluster may be paused";
  }
  return fmt::format(
      "the ClusterClass topology of Cluster {} probably pins replicas; remove replicas from this group's entry in "
      "its spec.topology.workers.{}",
      group.cluster_name, group.ref.kind == Kind::MachinePool ? "machinePools" : "machineDeployments");
}

void read_configuration(const Family& family, const Options& options, Description& description) {
  const Scalable& object = *family.group;
  Group& group = description.group;
  group.options = read_group_options(object.annotations, options.api_group, description.notices);
  group.min_size = group.max_size = group.target;
  try {
    if (!object.fault.empty()) throw InputError(object.fault + "; correct that field");
    if (const std::optional<Bounds> bounds = read_bounds(object.annotations, options.api_group)) {
      group.min_size = bounds->min;
      group.max_size = bounds->max;
    }
    group.declared = read_declared(object, family.infrastructure.get(), options, description.notices);
    if (!object.replicas && group.alive() > 0) throw InputError("spec.replicas is missing; set it to the size wanted");
  } catch (const InputError& error) {
    group.problem = Impediment(error.what());
    description.notices.push_back("the group is left alone: " + group.problem.why());
  }
}

}  // namespace

bool is_managed(const Scalable& group, const Scope& scope, std::string_view api_group) {
  if (group.owner || !scope.includes(group)) return false;
  try {
    return read_bounds(group.annotations, api_group).has_value();
  } catch (const InputError&) {
    return true;
  }
}

Description describe(const Family& family, const Options& options) {
  const Scalable& object = *family.group;
  Description description;
  Group& group = description.group;
  group.id = object.ref.id();
  group.labels = object.labels;
  if (!object.cluster_name.empty()) group.cluster = object.ref.name.namespace_name + "/" + object.cluster_name;
  group.target = object.replicas.value_or(0);
  group.generation = object.generation;
  // A MachineSet counts its deleting Machines. A pool counts instances, and each lasts until its Machine is drained.
  group.deleting_fills_target = true;

  Holders holders = holders_of(family);
  add_machines(family, holders, group);
  require_obedient_pool(object, group);
  add_pool_instances(object, group);
  if (!std::ranges::is_sorted(group.machines, {}, &Machine::id)) std::ranges::sort(group.machines, {}, &Machine::id);

  group.rolling = Impediment(why_rolling(object, holders));
  group.paused = Impediment(why_paused(object, holders, options.api_group));
  group.revert_hint = revert_hint_for(object);
  read_configuration(family, options, description);
  return description;
}

}  // namespace nodetide::clusterapi
