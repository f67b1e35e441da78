#pragma once

#include <algorithm>
#include <functional>

namespace nodetide {

// Ascending by key; equal keys keep their order. libstdc++ 12's ranges::stable_sort does not compile cleanly on clang.
template <class Range, class Key>
void stable_sort_by(Range& range, const Key& key) {
  std::stable_sort(range.begin(), range.end(), [&](const auto& left, const auto& right) {
    return std::invoke(key, left) < std::invoke(key, right);
  });
}

}  // namespace nodetide
