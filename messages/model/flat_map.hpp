#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace nodetide {

// A sorted vector with a map's interface: compact and quick for the few entries of a label set.
template <class Key, class Value>
class FlatMap {
 public:
  using key_type = Key;
  using mapped_type = Value;
  using Entry = std::pair<Key, Value>;

  FlatMap() = default;
  FlatMap(std::initializer_list<Entry> entries) {
    for (const Entry& entry : entries) (*this)[entry.first] = entry.second;
  }

  template <class Like = Key>
  [[nodiscard]] const Value* find(const Like& key) const {
    const auto at = position(key);
    return at != entries_.end() && at->first == key ? &at->second : nullptr;
  }
  template <class Like = Key>
  [[nodiscard]] bool contains(const Like& key) const {
    return find(key) != nullptr;
  }
  Value& operator[](const Key& key) {
    const auto at = position(key);
    if (at == entries_.end() || at->first != key) return entries_.insert(at, Entry{key, Value{}})->second;
    return entries_[static_cast<std::size_t>(at - entries_.begin())].second;
  }
  template <class Like = Key>
  void erase(const Like& key) {
    if (const auto at = position(key); at != entries_.end() && at->first == key) entries_.erase(at);
  }
  template <class Predicate>
  void erase_if(Predicate predicate) {
    std::erase_if(entries_, predicate);
  }

  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  bool operator==(const FlatMap&) const = default;

 private:
  template <class Like>
  [[nodiscard]] auto position(const Like& key) const {
    return std::partition_point(entries_.begin(), entries_.end(), [&](const Entry& e) { return e.first < key; });
  }

  std::vector<Entry> entries_;
};

using Labels = FlatMap<std::string, std::string>;

}  // namespace nodetide
