#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

#include "planning/cluster/cow.hpp"

namespace nodetide {

// An ordered map that is copied in constant time. An edit copies one short leaf and the list of leaves, at most.
// Edits invalidate iterators and references into this copy, and no other.
template <class Key, class Value>
class CowMap {
  using Leaf = std::vector<std::pair<Key, Value>>;
  using Leaves = std::vector<Cow<Leaf>>;
  static constexpr std::size_t longest_leaf = 64;

 public:
  using key_type = Key;
  using mapped_type = Value;
  using value_type = std::pair<Key, Value>;

  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = std::pair<Key, Value>;
    using difference_type = std::ptrdiff_t;
    using pointer = const value_type*;
    using reference = const value_type&;

    Iterator() = default;
    Iterator(const Cow<Leaf>* leaf, std::size_t index) : leaf_(leaf), index_(index) {}
    reference operator*() const { return (**leaf_)[index_]; }
    pointer operator->() const { return &**this; }
    Iterator& operator++() {
      if (++index_ == (*leaf_)->size()) *this = {leaf_ + 1, 0};
      return *this;
    }
    Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator&) const = default;

   private:
    const Cow<Leaf>* leaf_ = nullptr;
    std::size_t index_ = 0;
  };

  [[nodiscard]] Iterator begin() const { return {leaves_->data(), 0}; }
  [[nodiscard]] Iterator end() const { return {leaves_->data() + leaves_->size(), 0}; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  [[nodiscard]] Iterator lower_bound(const Key& key) const {
    const std::size_t leaf = leaf_for(key);
    if (leaf == leaves_->size()) return end();
    return {leaves_->data() + leaf, index_in(*(*leaves_)[leaf], key)};
  }
  [[nodiscard]] const Value* find(const Key& key) const {
    const Iterator at = lower_bound(key);
    return at != end() && at->first == key ? &at->second : nullptr;
  }
  [[nodiscard]] bool contains(const Key& key) const { return find(key) != nullptr; }

  Value& operator[](const Key& key) {
    if (empty()) return insert(0, 0, {key, Value{}});
    // The key may live in a leaf that an edit replaces, so its place is found first.
    const std::size_t at = std::min(leaf_for(key), leaves_->size() - 1);
    const Leaf& leaf = *(*leaves_)[at];
    const std::size_t index = index_in(leaf, key);
    if (index == leaf.size() || leaf[index].first != key) return insert(at, index, {key, Value{}});
    return leaves_.edit()[at].edit()[index].second;
  }

  void erase(const Key& key) {
    if (!contains(key)) return;
    const std::size_t at = leaf_for(key);
    // The key may live in the leaf that is about to be replaced, so it is not used after this.
    const std::size_t index = index_in(*(*leaves_)[at], key);
    Leaves& leaves = leaves_.edit();
    Leaf& leaf = leaves[at].edit();
    leaf.erase(leaf.begin() + static_cast<std::ptrdiff_t>(index));
    if (leaf.empty()) leaves.erase(leaves.begin() + static_cast<std::ptrdiff_t>(at));
    --size_;
  }

  bool operator==(const CowMap& other) const {
    return size_ == other.size_ && (&*leaves_ == &*other.leaves_ || std::equal(begin(), end(), other.begin()));
  }

 private:
  // The first leaf whose last key is not below `key`.
  [[nodiscard]] std::size_t leaf_for(const Key& key) const {
    const auto below = [&](const Cow<Leaf>& leaf) { return leaf->back().first < key; };
    return static_cast<std::size_t>(std::partition_point(leaves_->begin(), leaves_->end(), below) - leaves_->begin());
  }
  static std::size_t index_in(const Leaf& leaf, const Key& key) {
    const auto below = [&](const value_type& entry) { return entry.first < key; };
    return static_cast<std::size_t>(std::partition_point(leaf.begin(), leaf.end(), below) - leaf.begin());
  }
  Value& insert(std::size_t at, std::size_t index, value_type entry) {
    Leaves& leaves = leaves_.edit();
    if (leaves.empty()) leaves.emplace_back();
    if (leaves[at]->size() == longest_leaf) {
      split(leaves, at);
      if (index > longest_leaf / 2) {
        ++at;
        index -= longest_leaf / 2;
      }
    }
    Leaf& leaf = leaves[at].edit();
    ++size_;
    return leaf.insert(leaf.begin() + static_cast<std::ptrdiff_t>(index), std::move(entry))->second;
  }
  static void split(Leaves& leaves, std::size_t at) {
    Leaf& full = leaves[at].edit();
    const auto middle = full.begin() + longest_leaf / 2;
    Leaf upper(std::make_move_iterator(middle), std::make_move_iterator(full.end()));
    full.erase(middle, full.end());
    // Keys mostly arrive in order, so the lower half would never use its spare room.
    full.shrink_to_fit();
    leaves.emplace(leaves.begin() + static_cast<std::ptrdiff_t>(at) + 1, std::move(upper));
  }

  Cow<Leaves> leaves_;
  std::size_t size_ = 0;
};

}  // namespace nodetide
