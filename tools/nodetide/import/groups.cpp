#include "tools/nodetide/import/groups.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "messages/model/text.hpp"
#include "providers/clusterapi/inventory.hpp"
#include "tools/nodetide/import/node_devices.hpp"

namespace nodetide::importer {
namespace {

constexpr int assumed_max_size = 1000;
constexpr auto pool_labels = std::to_array<std::string_view>(
    {"eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name", "cloud.google.com/gke-nodepool",
     "kubernetes.azure.com/agentpool", "agentpool", "kops.k8s.io/instancegroup", "karpenter.sh/nodepool",
     "doks.digitalocean.com/node-pool", "lke.linode.com/pool-id", "k8s.scaleway.com/pool-name",
     "worker.gardener.cloud/pool"});

// A group is emitted once per timestamp, so that a large list takes linear time.
bool ends_moment(const std::vector<Observation>& observations, std::size_t index) {
  return index + 1 == observations.size() || observations[index + 1].time != observations[index].time;
}

void publish_group(Time time, Group group, Imported& imported) {
  const ObjectName name{"", group.id.value};
  imported.events.push_back({time, Observed{Source::Groups, name, share(std::move(group))}});
}

void take_stock(const Observation& observation, clusterapi::Inventory& inventory) {
  const bool deleted = observation.deleted;
  std::visit(Overloaded{[&](const Shared<clusterapi::Scalable>& object) {
                          deleted ? inventory.erase(object->ref) : inventory.put(*object);
                        },
                        [&](const Shared<clusterapi::MachineObject>& object) {
                          deleted ? inventory.erase({clusterapi::Kind::Machine, object->name}) : inventory.put(*object);
                        },
                        [&](const Shared<InfrastructureTemplate>& object) {
                          if (!deleted) inventory.put(object->kind, object->status);
                        },
                        [](const auto&) {}},
             observation.subject);
}

class LabelledGroups {
 public:
  // A node's slices come after it, and its group is described from the start.
  LabelledGroups(const ImportOptions& options, const std::vector<Observation>& observations) : options_(options) {
    DeviceCatalog catalog;
    for (const Observation& observation : observations) {
      const auto* observed = std::get_if<Observed>(&observation.subject);
      if (observed == nullptr || observed->source != Source::DeviceSlices) continue;
      for (const NodeName& node :
           catalog.set_slice(observed->name.name, std::get<Shared<DeviceSlice>>(observed->object))) {
        if (DevicePools pools = catalog.local_pools(node); !pools.empty() && std::ranges::none_of(pools, is_faulty))
          published_[node] = std::move(pools);
      }
    }
  }

  void take(const Observation& observation) {
    if (const auto* gone = std::get_if<Gone>(&observation.subject); gone != nullptr && gone->source == Source::Nodes) {
      leave(gone->name.name);
    }
    const auto* observed = std::get_if<Observed>(&observation.subject);
    if (const auto* node = observed != nullptr ? std::get_if<Shared<Node>>(&observed->object) : nullptr) join(**node);
  }

  void publish(Time time, Imported& imported) {
    for (const std::string& name : std::exchange(touched_, {})) {
      Pool& pool = pools_.at(name);
      Group group = pool.group;
      for (const auto& [node, machine] : pool.machines) group.machines.push_back(machine);
      std::ranges::sort(group.machines, {}, &Machine::id);
      group.target = group.alive();
      group.generation = ++pool.group.generation;
      publish_group(time, std::move(group), imported);
    }
  }

  void conclude(Imported& imported) const {
    if (pools_.empty()) {
      throw InputError(
          options_.group_label.empty()
              ? "no node has a well-known node-pool label, and no Cluster API object has size annotations; "
                "name the label that tells the groups apart with --group-label=KEY"
              : fmt::format("--group-label={}: no worker node has this label; see kubectl get nodes --show-labels",
                            options_.group_label));
    }
    std::vector<std::string> names;
    names.reserve(pools_.size());
    for (const auto& [name, pool] : pools_) names.push_back(name);
    for (const StaticGroup& bounds : options_.bounds) {
      if (pools_.contains(bounds.name)) continue;
      throw InputError(
          fmt::format("--nodes names the group {}, but the groups are: {}", bounds.name, join_names(names)));
    }
    imported.notes.push_back(
        fmt::format("Groups, from the label {}: {}.", join_names({labels_.begin(), labels_.end()}), join_names(names)));
    imported.notes.push_back(fmt::format(
        "Assumed: a node registers {} after it is asked for (--boot-time), and a group has 0 to {} nodes unless "
        "--nodes=MIN:MAX:NAME or the group ConfigMap says otherwise.",
        format_duration(options_.boot_time), assumed_max_size));
  }

 private:
  struct Pool {
    Group group;
    std::map<std::string, Machine> machines;
  };

  static bool is_faulty(const Shared<DevicePool>& pool) { return pool->problem.holds(); }
  static std::string join_names(const std::vector<std::string>& names) { return nodetide::join(names, ", "); }

  const std::string* pool_of(const Node& node) {
    if (node.labels.contains("node-role.kubernetes.io/control-plane")) return nullptr;
    const auto* known =
        std::ranges::find_if(pool_labels, [&](std::string_view key) { return node.labels.contains(key); });
    const std::string_view key =
        options_.group_label.empty() && known != pool_labels.end() ? *known : options_.group_label;
    const std::string* value = node.labels.find(key);
    if (value == nullptr || value->empty()) return nullptr;
    labels_.emplace(key);
    return value;
  }

  [[nodiscard]] Group group_like(const std::string& name, const Node& node) const {
    Group group{.id = GroupId(name), .max_size = assumed_max_size, .declared = {.resources = node.allocatable}};
    for (const StaticGroup& bounds : options_.bounds) {
      if (bounds.name == name) std::tie(group.min_size, group.max_size) = std::pair(bounds.min, bounds.max);
    }
    return group;
  }

  void join(const Node& node) {
    const std::string* name = pool_of(node);
    if (name == nullptr) return;
    // A node stays in the group that it was first seen in.
    const std::string& home = homes_.try_emplace(node.name.value, *name).first->second;
    Pool& pool = pools_.try_emplace(home, Pool{group_like(home, node)}).first->second;
    if (const auto found = published_.find(node.name); found != published_.end() && pool.group.declared.devices.empty())
      pool.group.declared.devices = devices_like(node.name, found->second);
    const Machine machine{.id = MachineId(node.name.value + "/" + node.uid.value),
                          .node_key = node_key(node.provider_id),
                          .node = node.name,
                          .joined = true,
                          .created = std::max(node.created, Time{}) - options_.boot_time};
    if (std::exchange(pool.machines[node.name.value], machine) != machine) touched_.insert(home);
  }

  void leave(const std::string& node) {
    const auto home = homes_.extract(node);
    if (home.empty()) return;
    pools_.at(home.mapped()).machines.erase(node);
    touched_.insert(home.mapped());
  }

  const ImportOptions& options_;
  std::map<NodeName, DevicePools> published_;
  std::map<std::string, Pool> pools_;
  std::map<std::string, std::string> homes_;
  std::set<std::string> touched_;
  std::set<std::string> labels_;
};

class ClusterApiGroups {
 public:
  explicit ClusterApiGroups(const clusterapi::Options& options) : options_(options), scope_(options.auto_discovery) {}

  void take(const Observation& observation) { take_stock(observation, inventory_); }

  void publish(Time time, Imported& imported) {
    clusterapi::Inventory::Touched touched = std::exchange(inventory_.touched(), {});
    touched.directly.merge(touched.through_members);
    for (const clusterapi::Ref& ref : touched.directly) {
      const Shared<clusterapi::Scalable> object = inventory_.find(ref);
      if (!object || !is_managed(*object, scope_, options_.api_group)) {
        if (has_machines_.contains(ref.id()))
          imported.events.push_back({time, Gone{Source::Groups, {"", ref.id().value}}});
        continue;
      }
      clusterapi::Description description = describe(inventory_.family_of(object), options_);
      const Group& group = description.group;
      has_machines_[group.id] = has_machines_[group.id] || !group.machines.empty() || group.target == 0;
      for (const std::string& notice : description.notices) notices_.insert(group.id.value + ": " + notice);
      if (group.problem) notices_.insert(group.id.value + " is left alone: " + group.problem.why());
      publish_group(time, std::move(description.group), imported);
    }
  }

  bool conclude(Imported& imported) const {
    std::vector<std::string> names;
    for (const auto& [id, has_machines] : has_machines_) {
      names.push_back(id.value);
      if (!has_machines) {
        imported.warnings.push_back(id.value +
                                    " has no Machines in the input; add kubectl get machinesets,machines -A");
      }
    }
    imported.warnings.insert(imported.warnings.end(), notices_.begin(), notices_.end());
    if (!names.empty()) imported.notes.push_back(fmt::format("Groups, from Cluster API: {}.", join(names, ", ")));
    return !names.empty();
  }

 private:
  const clusterapi::Options& options_;
  clusterapi::Scope scope_;
  clusterapi::Inventory inventory_;
  std::map<GroupId, bool> has_machines_;
  std::set<std::string> notices_;
};

template <class Groups>
auto follow_sightings(Groups groups, const std::vector<Observation>& observations, Imported& imported) {
  for (std::size_t index = 0; index < observations.size(); ++index) {
    groups.take(observations[index]);
    if (ends_moment(observations, index)) groups.publish(observations[index].time, imported);
  }
  return groups.conclude(imported);
}

}  // namespace

bool add_cluster_api_groups(const std::vector<Observation>& observations, const ImportOptions& options,
                            Imported& imported) {
  return follow_sightings(ClusterApiGroups(options.cluster_api), observations, imported);
}

void add_labelled_groups(const std::vector<Observation>& observations, const ImportOptions& options,
                         Imported& imported) {
  follow_sightings(LabelledGroups(options, observations), observations, imported);
}

}  // namespace nodetide::importer
