#pragma once

#include <malloc.h>

#include <ctime>

namespace nodetide::bench {

// Summed over all threads.
inline double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

// What is allocated and not yet freed.
inline double heap_mib() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd) / (1U << 20U);
}

}  // namespace nodetide::bench
