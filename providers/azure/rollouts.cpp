#include "providers/azure/rollouts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/codec/digest.hpp"
#include "providers/azure/tags.hpp"
#include "support/text/syntax.hpp"

namespace nodetide::azure {
namespace {

// An upgrade that begins or ends changes the scale set or its outdated machines.
Digest rollout_sign(const ScaleSet& set, const Group& group) {
  return digest_of(set, static_cast<int>(std::ranges::count_if(group.machines, &Machine::outdated)));
}

template <class Known>
void note_doubt(const Known& known, cloud::Description& description) {
  description.busy = description.busy || !known.current;
  if (known.in_doubt)
    description.group.cannot_shrink = Impediment("Azure does not say just now whether it is being upgraded");
}

}  // namespace

AgentPool Rollouts::apply(const ScaleSet& set, cloud::Recency recency, const cloud::Caller& caller,
                          cloud::Description& description) {
  if (const std::string* pool = aks_pool(set)) return apply_pool(set, *pool, recency, caller, description);
  if (!description.group.machines.empty()) apply_upgrade(set, recency, caller, description);
  return {};
}

AgentPool Rollouts::apply_pool(const ScaleSet& set, const std::string& name, cloud::Recency recency,
                               const cloud::Caller& caller, cloud::Description& description) {
  Group& group = description.group;
  const auto fetch = [&](const cloud::Caller& own) -> std::optional<AgentPool> {
    const std::string cluster = paths_.cluster(own);
    if (cluster.empty()) return std::nullopt;
    return read_agent_pool(manager_.get(address(cluster + "/agentPools/" + http::escape(name), {}, "2024-05-01"), own));
  };
  const auto known = pools_.get(set.name, rollout_sign(set, group), recency, caller, fetch);
  note_doubt(known, description);
  if (!known.value) {
    if (!group.machines.empty() && upgrade_detector_.under_way(group, uptime())) {
      group.rolling = Impediment("AKS is upgrading its machines to a new model");
    }
    return {};
  }
  const AgentPool& pool = *known.value;
  if (!group.machines.empty() && !is_at_rest(pool.state)) {
    group.rolling = Impediment(fmt::format("its AKS node pool is in the state {}", excerpt(pool.state)));
  }
  if (pool.stopped || same(pool.state, "Stopping") || same(pool.state, "Starting")) {
    group.paused = Impediment("its AKS node pool is stopped");
  }
  if (pool.deallocates && !group.problem) {
    group.problem = Impediment(
        "its AKS node pool deallocates machines instead of deleting them, which is not supported; "
        "az aks nodepool update --scale-down-mode Delete changes that, and deletes those that are deallocated");
  }
  return pool;
}

void Rollouts::apply_upgrade(const ScaleSet& set, cloud::Recency recency, const cloud::Caller& caller,
                             cloud::Description& description) {
  Group& group = description.group;
  const auto fetch = [&](const cloud::Caller& own) {
    const std::optional<Document> latest =
        manager_.find(address(paths_.scale_set(set.name, own) + "/rollingUpgrades/latest"), own);
    return latest ? std::optional((*latest)["properties"]["runningStatus"]["code"].text) : std::nullopt;
  };
  const auto known = upgrades_.get(set.name, rollout_sign(set, group), recency, caller, fetch);
  note_doubt(known, description);
  const std::string status = known.value.value_or("");
  // An upgrade that has faulted or was cancelled leaves its outdated machines for good.
  const bool stalled = same(status, "Faulted") || same(status, "Cancelled");
  if (same(status, "RollingForward")) {
    group.rolling = Impediment("a rolling upgrade is in progress");
  } else if (set.upgrades_itself && !stalled && std::ranges::any_of(group.machines, &Machine::outdated)) {
    group.rolling = Impediment("Azure is bringing its machines to a new model");
  }
}

}  // namespace nodetide::azure
