#pragma once

#include <string>
#include <utility>
#include <vector>

#include "messages/protocol/events.hpp"
#include "planning/cluster/cow_map.hpp"

namespace nodetide {

// The storage objects, by name and by the questions that the volume filters ask. Lists come in name order.
class StorageIndex {
 public:
  // Both ignore other kinds.
  void put(const Object& object);
  void erase(Source source, const ObjectName& name);
  void save(std::vector<Object>& objects) const;

  // Null if there is none. All results are valid until the next change.
  [[nodiscard]] const Claim* claim(const ObjectName& name) const { return claims_.find(name); }
  [[nodiscard]] const Volume* volume(const std::string& name) const { return volumes_.find(name); }
  [[nodiscard]] const StorageClass* storage_class(const std::string& name) const { return classes_.find(name); }
  [[nodiscard]] const AttachLimits* limits(const NodeName& node) const { return limits_.find(node.value); }
  [[nodiscard]] const CsiDriver* driver(const std::string& name) const { return drivers_.find(name); }

  [[nodiscard]] std::vector<const Volume*> volumes_reserved_for(const ObjectName& claim) const;
  [[nodiscard]] std::vector<const Volume*> unreserved_volumes(const std::string& storage_class) const;
  [[nodiscard]] std::vector<const StorageCapacity*> capacities(const std::string& storage_class) const;
  // Fills a list of the caller's, because this is asked once per node.
  void attachments(const NodeName& node, std::vector<const VolumeAttachment*>& found) const;

 private:
  // Objects by name, where a cluster-scoped kind's Key is a plain string, and by a group that depends on the kind.
  template <class Key, class T>
  class Table {
   public:
    [[nodiscard]] const T* find(const Key& key) const {
      const Shared<T>* object = by_name_.find(key);
      return object != nullptr ? object->get() : nullptr;
    }
    void put(const Key& key, const Shared<T>& object);
    void erase(const Key& key);
    void list(Digest group, std::vector<const T*>& found) const;
    void save(std::vector<Object>& objects) const;

   private:
    CowMap<Key, Shared<T>> by_name_;
    CowMap<std::pair<Digest, Key>, const T*> by_group_;
  };

  Table<ObjectName, Claim> claims_;
  Table<std::string, Volume> volumes_;
  Table<std::string, StorageClass> classes_;
  Table<std::string, AttachLimits> limits_;
  Table<std::string, CsiDriver> drivers_;
  Table<ObjectName, StorageCapacity> capacities_;
  Table<std::string, VolumeAttachment> attachments_;
};

}  // namespace nodetide
