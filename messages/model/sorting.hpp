#pragma once

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

namespace nodetide {

// Ascending by key, each computed once; equal keys keep their order. libstdc++ 12's stable_sort does not compile
// cleanly on clang.
template <class Item, class Key>
void stable_sort_by(std::vector<Item>& items, const Key& key) {
  std::vector<std::pair<std::remove_cvref_t<std::invoke_result_t<Key, const Item&>>, std::size_t>> order;
  order.reserve(items.size());
  for (const Item& item : items) order.emplace_back(std::invoke(key, item), order.size());
  std::ranges::sort(order);
  std::vector<Item> sorted;
  sorted.reserve(items.size());
  for (const auto& [rank, index] : order) sorted.push_back(std::move(items[index]));
  items = std::move(sorted);
}

}  // namespace nodetide
