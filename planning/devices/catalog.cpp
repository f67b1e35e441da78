#include "planning/devices/catalog.hpp"

#include <algorithm>

#include "messages/model/sorting.hpp"

namespace nodetide {
namespace {

// An upper bound, since the allocator has the last word. A shareable device may serve many pods.
std::int64_t most_served(const DeviceCatalog::Class& device_class, const std::vector<Shared<DevicePool>>& pools) {
  constexpr std::int64_t most_shares = 256;
  std::int64_t count = 0;
  for (const Shared<DevicePool>& pool : pools) {
    for (const Device& device : pool->devices) {
      if (!pool->problem && test_all(device_class.selectors, pool->driver, device).outcome == cel::Outcome::Match)
        count += device.shareable ? most_shares : 1;
    }
  }
  return count;
}

}  // namespace

cel::Verdict test_all(const std::vector<cel::Selector>& selectors, std::string_view driver, const Device& device) {
  for (const cel::Selector& selector : selectors) {
    if (cel::Verdict verdict = selector.test(driver, device); verdict.outcome != cel::Outcome::Match) return verdict;
  }
  return {cel::Outcome::Match};
}

void DeviceCatalog::put_class(const Shared<DeviceClass>& device_class) {
  Class compiled{device_class};
  for (const std::string& text : device_class->selectors) compiled.selectors.push_back(cel::Selector::compile(text));
  classes_[device_class->id.name] = std::move(compiled);
}

std::vector<NodeName> DeviceCatalog::set_slice(const std::string& name, const Shared<DeviceSlice>& slice) {
  std::vector<NodeName> changed;
  if (const Shared<DeviceSlice>* known = slices_.find(name)) {
    const PoolId before{(*known)->driver, (*known)->pool};
    slices_by_pool_.erase({before, name});
    slices_.erase(name);
    reassemble(before, changed);
  }
  if (!slice) return changed;
  const PoolId id{slice->driver, slice->pool};
  slices_[name] = slice;
  slices_by_pool_[{id, name}] = slice.get();
  reassemble(id, changed);
  return changed;
}

void DeviceCatalog::reassemble(const PoolId& id, std::vector<NodeName>& changed) {
  if (const NodeName* home = homes_.find(id)) {
    changed.push_back(*home);
    local_.erase({*home, id});
    homes_.erase(id);
  }
  shared_.erase(id);
  std::vector<const DeviceSlice*> slices;
  for (auto at = slices_by_pool_.lower_bound({id, ""}); at != slices_by_pool_.end() && at->first.first == id; ++at)
    slices.push_back(at->second);
  if (slices.empty()) return;
  const auto [pool, node] = assemble_pool(slices);
  if (node.empty()) {
    shared_[id] = pool;
    return;
  }
  changed.push_back(node);
  homes_[id] = node;
  local_[{node, id}] = pool;
}

void DeviceCatalog::save(std::vector<Object>& objects) const {
  for (const auto& [name, known] : classes_) objects.emplace_back(known.object);
  for (const auto& [name, slice] : slices_) objects.emplace_back(slice);
}

// Of several classes the newest wins, and then the first by name.
const DeviceCatalog::Class* DeviceCatalog::class_serving(std::string_view extended_resource) const {
  if (extended_resource.starts_with(class_resource_prefix))
    return find_class(std::string(extended_resource.substr(class_resource_prefix.size())));
  const Class* best = nullptr;
  for (const auto& [name, known] : classes_) {
    if (known.object->extended_resource != extended_resource) continue;
    if (best == nullptr || known.object->created > best->object->created) best = &known;
  }
  return best;
}

std::vector<Shared<DevicePool>> DeviceCatalog::local_pools(const NodeName& node) const {
  std::vector<Shared<DevicePool>> pools;
  if (local_.empty()) return pools;
  for (auto at = local_.lower_bound({node, {}}); at != local_.end() && at->first.first == node; ++at)
    pools.push_back(at->second);
  return pools;
}

void DeviceCatalog::equip(Node& node, std::vector<Shared<DevicePool>> pools) const {
  strip_devices(node);
  if (pools.empty()) return;
  stable_sort_by(pools, [](const Shared<DevicePool>& pool) { return PoolId(pool->driver, pool->name); });
  NodeDevices devices{std::move(pools)};
  for (const Shared<DevicePool>& pool : devices.pools) {
    if (const std::int64_t gpus = count_gpus(*pool); gpus > 0) devices.gpus[pool->driver] += gpus;
  }
  for (const auto& [name, known] : classes_) {
    const std::int64_t count = known.object->problem ? 0 : most_served(known, devices.pools);
    for (const std::string& resource : {std::string(class_resource_prefix) + name, known.object->extended_resource}) {
      // A device plugin's resource takes precedence.
      if (count == 0 || resource.empty() || node.allocatable.get(resource) > 0 || class_serving(resource) != &known)
        continue;
      node.allocatable.set(resource, count);
      devices.served.push_back(resource);
    }
  }
  node.devices = share(std::move(devices));
}

}  // namespace nodetide
