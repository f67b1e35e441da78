#include "providers/azure/api.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/digest.hpp"
#include "providers/azure/catalogue.hpp"
#include "providers/azure/credentials.hpp"
#include "providers/azure/pending.hpp"
#include "providers/azure/tags.hpp"
#include "providers/cloud/turnover.hpp"
#include "providers/text/json_text.hpp"
#include "providers/text/syntax.hpp"

namespace nodetide::azure {
namespace {

using cloud::Caller;
using cloud::Tree;

std::string address(const std::string& path, http::Query query = {}, const char* version = "2024-03-01") {
  query.emplace_back("api-version", version);
  return path + "?" + http::format_query(query);
}

// Even a new tag makes a new model, so at rest only another size tells. In an upgrade, a machine shows the new model
// while it is still being reimaged.
bool is_outgoing(const Instance& instance, const ScaleSet& set, bool rolling) {
  if (rolling) return instance.machine.outdated || instance.updating;
  return !instance.size.empty() && !same(instance.size, set.size);
}

class AzureApi final : public cloud::Api {
 public:
  AzureApi(const cloud::Options& options, Config config)
      : config_(std::move(config)),
        discovery_(Discovery::parse(options.discovery)),
        named_(options.named),
        manager_(config_.endpoint, token_source(config_)) {}

  [[nodiscard]] GroupId id_of(const std::string& name) const override {
    if (name.find('/') == std::string::npos && is_qualified_name(name)) return named(name).value_or(GroupId(name));
    throw InputError(fmt::format(
        "--nodes: {} is no scale set's name; pools of single virtual machines are not supported", excerpt(name)));
  }

  std::vector<cloud::Listed> list(const Caller& caller) override {
    std::vector<cloud::Listed> listed;
    manager_.each(address(compute(caller) + "/virtualMachineScaleSets"), caller, [&](const Tree& item) {
      try {
        const ScaleSet set = read_scale_set(item);
        if (!has_tags(set, discovery_) && !named(set.name)) return;
        listed.push_back({id_for(set), std::to_string(digest_of(set).value),
                          [this, set](const Caller& own) { return describe(set, own); }});
      } catch (const CallError&) {
        // One odd scale set must not hide the others. If it is known, it is read alone, and that fails aloud.
        return;
      }
    });
    return listed;
  }

  std::optional<cloud::Description> read(const GroupId& id, const Caller& caller) override {
    const std::optional<Tree> reply = manager_.find(address(path_of(id, caller)), caller);
    if (!reply) return std::nullopt;
    return describe(read_scale_set(*reply), caller);
  }

  void resize(const GroupReading& reading, int target, const Caller& caller) override {
    const GroupId& id = reading.group.id;
    const ScaleSet now = read_scale_set(manager_.get(address(path_of(id, caller)), caller));
    if (now.etag != reading.revision) throw CallError(CallFailure::Conflict, "it has changed since it was read");
    if (now.capacity != reading.group.target) {
      throw CallError(reading.group.cannot_grow.empty() ? CallFailure::Conflict : CallFailure::Rejected,
                      "its capacity has changed, or still counts a machine that is being deleted");
    }
    // Azure picks victims if the capacity falls below its machines, so the list alone is not trusted.
    if (target < now.capacity && (reading.group.alive() > target ||
                                  census(now, caller).value_or(now.capacity) > std::ssize(reading.group.machines))) {
      throw CallError(CallFailure::Rejected, "a lower capacity might let Azure choose machines to delete");
    }
    http::Request request{
        .method = "PATCH",
        .url = address(path_of(id, caller)),
        .body = fmt::format(R"({{"sku":{{"name":{},"capacity":{}}}}})", json_quote(now.size), target)};
    if (!now.etag.empty()) request.headers = {{"If-Match", now.etag}};
    pending_.add(id, manager_.start(std::move(request), caller), {});
  }

  void remove(const GroupReading& reading, const MachineId& machine, const Caller& caller) override {
    const GroupId& id = reading.group.id;
    turnover_.disregard(id, machine);
    const auto send = [&](bool force) {
      const std::string path = path_of(id, caller) + "/delete";
      pending_.add(id,
                   manager_.start({.method = "POST",
                                   .url = address(path, {{"forceDeletion", force ? "true" : "false"}}),
                                   .body = fmt::format(R"({{"instanceIds":[{}]}})", json_quote(machine.value))},
                                  caller),
                   machine);
    };
    try {
      send(config_.force_delete);
    } catch (const cloud::ApiError& error) {
      // Dedicated hosts, isolated sizes and maintenance control refuse force.
      if (!config_.force_delete || error.failure() != CallFailure::Rejected) throw;
      send(false);
    }
  }

 private:
  // A group in --nodes keeps the spelling that it has there.
  [[nodiscard]] std::optional<GroupId> named(const std::string& name) const {
    const auto found =
        std::ranges::find_if(named_, [&](const cloud::NamedGroup& each) { return same(each.name, name); });
    return found != named_.end() ? std::optional(GroupId(found->name)) : std::nullopt;
  }
  [[nodiscard]] GroupId id_for(const ScaleSet& set) const { return named(set.name).value_or(GroupId(set.name)); }

  std::string subscription(const Caller& caller) {
    const auto ask = [&] { return own_subscription(config_, caller); };
    return "/subscriptions/" +
           http::escape(config_.subscription.empty() ? facts_.get("subscription", ask) : config_.subscription);
  }
  std::string resource_group(const std::string& name, const Caller& caller) {
    return subscription(caller) + "/resourceGroups/" + http::escape(name);
  }
  std::string compute(const Caller& caller) {
    return resource_group(config_.resource_group, caller) + "/providers/Microsoft.Compute";
  }
  std::string path_of(const GroupId& id, const Caller& caller) {
    return compute(caller) + "/virtualMachineScaleSets/" + http::escape(id.value);
  }

  std::vector<Instance> instances_of(const ScaleSet& set, const Caller& caller) {
    http::Query query = {{"$expand", "instanceView"}};
    if (set.flexible) query.emplace_back("$filter", fmt::format("'virtualMachineScaleSet/id' eq '{}'", set.id));
    const std::string parent = set.flexible ? compute(caller) : path_of(id_for(set), caller);
    std::map<MachineId, Instance> found;
    manager_.each(address(parent + "/virtualMachines", query), caller, [&](const Tree& item) {
      if (set.flexible && !same(item["properties"]["virtualMachineScaleSet"]["id"].text, set.id)) return;
      const Instance instance = read_instance(item, set.flexible);
      found[instance.machine.id] = instance;
    });
    std::vector<Instance> instances;
    instances.reserve(found.size());
    for (auto& [id, instance] : found) instances.push_back(std::move(instance));
    return instances;
  }

  // How many machines the scale set says that it has, if it says.
  std::optional<int> census(const ScaleSet& set, const Caller& caller) {
    std::optional<int> count;
    if (set.flexible) return count;
    census_.attempt(set.name, [&] {
      const Tree view = manager_.get(address(path_of(id_for(set), caller) + "/instanceView"), caller);
      int sum = 0;
      for (const Tree& state : view["virtualMachine"]["statusesSummary"].children) {
        sum = std::min(sum + state.need_count("count"), 1'000'000);
      }
      count = sum;
    });
    return count;
  }

  // The path of the AKS cluster that owns the resource group, or empty.
  std::string cluster_path(const Caller& caller) {
    const std::string clusters = "/providers/Microsoft.ContainerService/managedClusters/";
    if (!config_.cluster_name.empty() && !config_.cluster_resource_group.empty()) {
      return resource_group(config_.cluster_resource_group, caller) + clusters + http::escape(config_.cluster_name);
    }
    return facts_.get("cluster", [&] {
      const Tree group =
          manager_.get(address(resource_group(config_.resource_group, caller), {}, "2021-04-01"), caller);
      const std::vector<std::string_view> parts = split_list(group["managedBy"].text, '/');
      if (parts.size() != 8 || !same(parts[6], "managedClusters")) return std::string();
      return resource_group(std::string(parts[3]), caller) + clusters + http::escape(parts[7]);
    });
  }

  std::string why_pool_rolls(const std::string& pool, const Group& group, const Caller& caller) {
    std::string state;
    pools_.attempt(pool, [&] {
      const std::string cluster = cluster_path(caller);
      if (cluster.empty()) return;
      const Tree reply = manager_.get(address(cluster + "/agentPools/" + http::escape(pool), {}, "2024-05-01"), caller);
      state = reply["properties"]["provisioningState"].text;
    });
    if (state.empty())
      return turnover_.under_way(group, uptime()) ? "AKS is upgrading its machines to a new model" : "";
    const bool at_rest = same(state, "Succeeded") || same(state, "Failed") || same(state, "Canceled");
    return at_rest ? "" : fmt::format("its AKS node pool is in the state {}", excerpt(state));
  }

  std::string why_rolling(const ScaleSet& set, const Group& group, const Caller& caller) {
    if (group.machines.empty()) return {};
    if (const std::string* pool = aks_pool(set)) return why_pool_rolls(*pool, group, caller);
    std::string status;
    upgrades_.attempt(set.name, [&] {
      const std::optional<Tree> latest =
          manager_.find(address(path_of(group.id, caller) + "/rollingUpgrades/latest"), caller);
      if (latest) status = (*latest)["properties"]["runningStatus"]["code"].text;
    });
    if (same(status, "RollingForward")) return "a rolling upgrade is in progress";
    const bool outdated = std::ranges::any_of(group.machines, &Machine::outdated);
    // An upgrade that has faulted or was cancelled leaves its outdated machines for good.
    const bool stalled = same(status, "Faulted") || same(status, "Cancelled");
    return set.upgrades_itself && outdated && !stalled ? "Azure is bringing its machines to a new model" : "";
  }

  // The scale set is read again if it counts more machines than are listed, since one may just have gone.
  std::vector<Instance> whole_list(ScaleSet& set, const Caller& caller) {
    std::vector<Instance> instances = instances_of(set, caller);
    if (std::ssize(instances) >= set.capacity) return instances;
    set = read_scale_set(manager_.get(address(path_of(id_for(set), caller)), caller));
    if (std::ssize(instances) >= set.capacity) return instances;
    const int counted = std::min(census(set, caller).value_or(0), set.capacity);
    if (std::ssize(instances) < counted) instances = instances_of(set, caller);
    if (std::ssize(instances) >= counted) return instances;
    throw CallError(CallFailure::Uncertain,
                    fmt::format("only {} of its {} machines were listed", instances.size(), counted));
  }

  cloud::Description describe(ScaleSet set, const Caller& caller) {
    pending_.follow(id_for(set), caller);
    const std::vector<Instance> instances = whole_list(set, caller);
    cloud::Description description{.group = {.id = id_for(set), .target = set.capacity}, .revision = set.etag};
    Group& group = description.group;
    for (const Instance& instance : instances) {
      group.machines.push_back(instance.machine);
      description.busy = description.busy || instance.creating || instance.updating;
      if (instance.shortage) description.shortage = {.message = instance.machine.failure};
    }
    pending_.apply(description);
    if (!named(set.name)) read_bounds(set, discovery_, description);
    for (const auto& [name, value] : set.tags) {
      if (!name.starts_with("aks-managed-")) group.labels[name] = value;
    }
    const std::string skus = subscription(caller) + "/providers/Microsoft.Compute/skus";
    const http::Query nearby = {{"$filter", fmt::format("location eq '{}'", set.location)}};
    const std::optional<Shape> shape = catalogue_.find(address(skus, nearby, "2021-07-01"), set.size, caller);
    read_template(set, shape, config_.predict_labels, description);
    if (same(set.state, "Deleting")) group.paused = "it is being deleted";
    if (aks_pool(set) != nullptr)
      group.revert_hint = "AKS's own autoscaler may be on for this pool, or AKS has reset its count";
    group.rolling = why_rolling(set, group, caller);
    for (std::size_t at = 0; at < instances.size(); ++at) {
      group.machines[at].outdated = is_outgoing(instances[at], set, !group.rolling.empty());
    }
    return description;
  }

  const Config config_;
  const Discovery discovery_;
  const std::vector<cloud::NamedGroup> named_;
  ResourceManager manager_;
  Pending pending_{manager_};
  cloud::Turnover turnover_;
  cloud::Remembered<std::string> facts_{24h};
  Catalogue catalogue_{manager_};
  cloud::OptionalCall census_{"Microsoft.Compute/virtualMachineScaleSets/instanceView/read",
                              "a capacity that Azure never fills is not lowered again"};
  cloud::OptionalCall upgrades_{"Microsoft.Compute/virtualMachineScaleSets/rollingUpgrades/read",
                                "a rolling upgrade is recognised only by outdated machines"};
  cloud::OptionalCall pools_{"Microsoft.ContainerService/managedClusters/agentPools/read",
                             "an upgrade of an AKS pool is recognised only by outdated machines"};
};

}  // namespace

std::unique_ptr<cloud::Api> make_api(const cloud::Options& options) {
  const Tree file = options.config_file.empty() ? Tree{} : oauth::read_json_file(options.config_file);
  return std::make_unique<AzureApi>(options, make_config(file));
}

}  // namespace nodetide::azure
