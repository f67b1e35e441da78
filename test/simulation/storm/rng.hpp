#pragma once

#include <initializer_list>
#include <vector>

#include "messages/model/random.hpp"
#include "messages/model/time.hpp"

namespace nodetide::storm {

// The order in which a call's arguments are evaluated varies by compiler, so draw at most once in each call.
class Rng {
 public:
  explicit Rng(std::uint64_t seed) : random_{seed} {}

  Rng split() { return Rng(random_.next()); }
  int between(int low, int high) {
    return low + static_cast<int>(random_.below(static_cast<std::uint64_t>(high - low) + 1));
  }
  Duration between(Duration low, Duration high) { return low + between(0, static_cast<int>((high - low) / 1ms)) * 1ms; }
  bool percent(int chance) { return between(0, 99) < chance; }
  bool per_mille(int chance) { return between(0, 999) < chance; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return *(choices.begin() + random_.below(choices.size()));
  }
  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices.at(random_.below(choices.size()));
  }

 private:
  Random random_;
};

}  // namespace nodetide::storm
