#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "messages/model/ids.hpp"
#include "messages/model/random.hpp"

// Random JSON, as text. Empty text stands for a member or an element that is left out. Braced lists are evaluated in
// order and function arguments are not, so only the former may throw the dice twice.
namespace nodetide::test::generated {

using Text = std::string;

Text quote(const std::string& word);
Text object(std::initializer_list<std::pair<std::string, Text>> members);
// Left out itself if it has no elements.
Text array(const std::vector<Text>& elements);

class Dice {
 public:
  explicit Dice(Seed seed) : random_{seed.value} {}

  int between(int low, int high) {
    return low + static_cast<int>(random_.below(static_cast<std::uint64_t>(high - low) + 1));
  }
  bool chance(int percent) { return between(0, 99) < percent; }
  Text maybe(int percent, const Text& text) { return chance(percent) ? text : Text(); }
  std::string pick(const std::vector<std::string>& choices) { return choices.at(random_.below(choices.size())); }
  Text word(const std::vector<std::string>& choices) { return quote(pick(choices)); }
  // An array of one or two, which may be the same.
  Text words(const std::vector<std::string>& choices) { return array({word(choices), maybe(40, word(choices))}); }

 private:
  Random random_;
};

}  // namespace nodetide::test::generated
