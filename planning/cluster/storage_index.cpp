#include "planning/cluster/storage_index.hpp"

#include <optional>

#include "messages/codec/digest.hpp"

namespace nodetide {
namespace {

template <class T>
std::optional<Digest> storage_group(const T& /*ungrouped*/) {
  return std::nullopt;
}
std::optional<Digest> storage_group(const Volume& volume) {
  return volume.claim ? digest_of(*volume.claim) : digest_of(volume.storage_class);
}
std::optional<Digest> storage_group(const StorageCapacity& capacity) { return digest_of(capacity.storage_class); }
std::optional<Digest> storage_group(const VolumeAttachment& attachment) { return digest_of(attachment.node); }

}  // namespace

template <class Key, class T>
void StorageIndex::Table<Key, T>::put(const Key& key, const Shared<T>& object) {
  erase(key);
  by_name_[key] = object;
  if (const auto group = storage_group(*object)) by_group_[{*group, key}] = object.get();
}

template <class Key, class T>
void StorageIndex::Table<Key, T>::erase(const Key& key) {
  const T* object = find(key);
  if (object == nullptr) return;
  if (const auto group = storage_group(*object)) by_group_.erase({*group, key});
  by_name_.erase(key);
}

template <class Key, class T>
void StorageIndex::Table<Key, T>::list(Digest group, std::vector<const T*>& found) const {
  found.clear();
  for (auto at = by_group_.lower_bound({group, {}}); at != by_group_.end() && at->first.first == group; ++at) {
    found.push_back(at->second);
  }
}

template <class Key, class T>
void StorageIndex::Table<Key, T>::save(std::vector<Object>& objects) const {
  for (const auto& [key, object] : by_name_) objects.emplace_back(object);
}

void StorageIndex::put(const Object& object) {
  std::visit(Overloaded{
                 [&](const Shared<Claim>& claim) { claims_.put(claim->id, claim); },
                 [&](const Shared<Volume>& volume) { volumes_.put(volume->id.name, volume); },
                 [&](const Shared<StorageClass>& kind) { classes_.put(kind->id.name, kind); },
                 [&](const Shared<AttachLimits>& limits) { limits_.put(limits->id.name, limits); },
                 [&](const Shared<CsiDriver>& driver) { drivers_.put(driver->id.name, driver); },
                 [&](const Shared<StorageCapacity>& capacity) { capacities_.put(capacity->id, capacity); },
                 [&](const Shared<VolumeAttachment>& attachment) { attachments_.put(attachment->id.name, attachment); },
                 [](const auto& /*other*/) {},
             },
             object);
}

void StorageIndex::erase(Source source, const ObjectName& name) {
  if (source == Source::Claims) claims_.erase(name);
  if (source == Source::Volumes) volumes_.erase(name.name);
  if (source == Source::StorageClasses) classes_.erase(name.name);
  if (source == Source::CsiNodes) limits_.erase(name.name);
  if (source == Source::CsiDrivers) drivers_.erase(name.name);
  if (source == Source::StorageCapacities) capacities_.erase(name);
  if (source == Source::VolumeAttachments) attachments_.erase(name.name);
}

void StorageIndex::save(std::vector<Object>& objects) const {
  claims_.save(objects);
  volumes_.save(objects);
  classes_.save(objects);
  limits_.save(objects);
  drivers_.save(objects);
  capacities_.save(objects);
  attachments_.save(objects);
}

std::vector<const Volume*> StorageIndex::volumes_reserved_for(const ObjectName& claim) const {
  std::vector<const Volume*> found;
  volumes_.list(digest_of(claim), found);
  return found;
}

std::vector<const Volume*> StorageIndex::unreserved_volumes(const std::string& storage_class) const {
  std::vector<const Volume*> found;
  volumes_.list(digest_of(storage_class), found);
  return found;
}

std::vector<const StorageCapacity*> StorageIndex::capacities(const std::string& storage_class) const {
  std::vector<const StorageCapacity*> found;
  capacities_.list(digest_of(storage_class), found);
  return found;
}

void StorageIndex::attachments(const NodeName& node, std::vector<const VolumeAttachment*>& found) const {
  attachments_.list(digest_of(node), found);
}

}  // namespace nodetide
