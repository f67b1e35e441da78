#pragma once

#include <cstdint>

#include "messages/codec/record.hpp"

namespace nodetide {

// SplitMix64. Unlike the standard distributions, it gives the same numbers with every library, and can be saved.
struct Random {
  std::uint64_t state = 0;

  std::uint64_t next() {
    std::uint64_t word = state += 0x9e3779b97f4a7c15U;
    word = (word ^ (word >> 30U)) * 0xbf58476d1ce4e5b9U;
    word = (word ^ (word >> 27U)) * 0x94d049bb133111ebU;
    return word ^ (word >> 31U);
  }
  std::uint64_t below(std::uint64_t bound) { return next() % bound; }
  NODETIDE_RECORD(Random, state);
};

}  // namespace nodetide
