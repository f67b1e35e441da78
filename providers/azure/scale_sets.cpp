#include "providers/azure/scale_sets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "messages/codec/digest.hpp"

namespace nodetide::azure {

std::vector<ScaleSet> ScaleSets::list(const cloud::Caller& caller) {
  std::vector<ScaleSet> sets;
  manager_.each(address(paths_.compute(caller) + "/virtualMachineScaleSets"), caller, [&](const Document& item) {
    try {
      sets.push_back(read_scale_set(item));
    } catch (const CallError&) {
      // One odd scale set must not hide the others. If it is known, it is read alone, and that fails aloud.
      return;
    }
  });
  return sets;
}

std::optional<ScaleSet> ScaleSets::find(const std::string& name, const cloud::Caller& caller) {
  const auto alone = [&] {
    const std::optional<Document> reply = manager_.find(address(paths_.scale_set(name, caller)), caller);
    return reply ? std::optional(read_scale_set(*reply)) : std::nullopt;
  };
  const std::string bucket = http::lower_case(name);
  try {
    if (gets_.take(bucket, uptime())) return alone();
  } catch (const cloud::ApiError& error) {
    if (error.failure() != CallFailure::Throttled) throw;
    gets_.close_until(bucket, uptime() + error.retry_after().value_or(1min));
  }
  // Listing is as fresh and has thirty times the rate limit. But a set that it leaves out may still exist.
  for (ScaleSet& set : list(caller)) {
    if (same(set.name, name)) return std::move(set);
  }
  return alone();
}

ScaleSet ScaleSets::get(const std::string& name, const cloud::Caller& caller) {
  std::optional<ScaleSet> set = find(name, caller);
  if (!set) throw CallError(CallFailure::NotFound, "the scale set no longer exists");
  return std::move(*set);
}

std::vector<Instance> ScaleSets::list_instances(const ScaleSet& set, const cloud::Caller& caller) {
  http::Query query = {{"$expand", "instanceView"}};
  if (set.flexible) query.emplace_back("$filter", fmt::format("'virtualMachineScaleSet/id' eq '{}'", set.id));
  const std::string parent = set.flexible ? paths_.compute(caller) : paths_.scale_set(set.name, caller);
  std::map<MachineId, Instance> found;
  manager_.each(address(parent + "/virtualMachines", query), caller, [&](const Document& item) {
    if (set.flexible && !same(item["properties"]["virtualMachineScaleSet"]["id"].text, set.id)) return;
    const Instance instance = read_instance(item, set, caller.now());
    found[instance.machine.id] = instance;
  });
  std::vector<Instance> all;
  all.reserve(found.size());
  for (auto& [id, instance] : found) all.push_back(std::move(instance));
  return all;
}

ScaleSets::Census::Known ScaleSets::census(const ScaleSet& set, cloud::Recency recency, const cloud::Caller& caller) {
  // A flexible set has no instance view of its own.
  if (set.flexible) return {.current = true};
  return census_.get(set.name, digest_of(set), recency, caller, [&](const cloud::Caller& own) {
    const Document view = manager_.get(address(paths_.scale_set(set.name, own) + "/instanceView"), own);
    int sum = 0;
    for (const Document& state : view["virtualMachine"]["statusesSummary"].children) {
      sum = std::min(sum + state.need_count("count"), 1'000'000);
    }
    return std::optional(sum);
  });
}

std::vector<Instance> ScaleSets::instances(ScaleSet& set, cloud::Recency recency, const cloud::Caller& caller) {
  std::vector<Instance> all = list_instances(set, caller);
  if (std::ssize(all) >= set.capacity) return all;
  set = get(set.name, caller);
  if (std::ssize(all) >= set.capacity) return all;
  const Census::Known count = census(set, std::max(recency, cloud::Recency::Recent), caller);
  const int counted = count.current ? std::min(count.value.value_or(0), set.capacity) : 0;
  if (std::ssize(all) < counted) all = list_instances(set, caller);
  if (std::ssize(all) >= counted) return all;
  throw CallError(CallFailure::Uncertain, fmt::format("only {} of its {} machines were listed", all.size(), counted));
}

bool ScaleSets::has_only(const ScaleSet& set, const Group& group, const cloud::Caller& caller) {
  const Census::Known count = census(set, cloud::Recency::Fresh, caller);
  if (!count.current || count.value.value_or(0) > std::ssize(group.machines)) return false;
  // With no count to go by, a machine that is not listed yet may be on its way for as long as an operation runs.
  if (!count.value && !is_at_rest(set.state)) return false;
  const auto id_of = [](const Instance& instance) { return instance.machine.id; };
  return std::ranges::equal(list_instances(set, caller), group.machines, {}, id_of, &Machine::id);
}

}  // namespace nodetide::azure
