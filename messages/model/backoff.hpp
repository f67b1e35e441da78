#pragma once

#include <algorithm>

#include "messages/model/time.hpp"

namespace nodetide {

// A delay that doubles with each failure in a row. A caller that wants jitter adds it to the result.
struct ExponentialBackoff {
  Duration first;
  Duration longest;

  // The delay that follows `previous`, which is zero if there was none. Never below `first`, even if `longest` is.
  constexpr Duration after(Duration previous) const {
    return std::max(first, previous > longest / 2 ? longest : 2 * previous);
  }

  // The delay for a failure that follows this many others. Never above `longest`, even if `first` is.
  constexpr Duration delay(int earlier_failures) const {
    Duration length = first;
    for (; earlier_failures > 0 && length > 0s && length < longest; --earlier_failures) length = after(length);
    return std::min(length, longest);
  }
};

}  // namespace nodetide
