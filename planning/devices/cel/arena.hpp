#pragma once

#include <forward_list>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <vector>

#include "planning/devices/cel/value.hpp"

namespace nodetide::cel {

// Ends an evaluation. Unlike an error value, no && or || can discard it.
class Halt : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The memory and the budget of one evaluation, or of one compilation. Memory is paid for from the budget, which
// therefore bounds both: a million steps, or 4 MB of text, or 250,000 items.
class Arena {
 public:
  // Throws Halt once the budget is used up.
  void spend(std::size_t cost) {
    if (cost > budget_) halt();
    budget_ -= cost;
  }
  void spend_on(std::string_view text) { spend(1 + (text.size() / 4)); }

  // Results grow through these, so that they are paid for before they are large.
  void append(std::string& text, std::string_view more);
  void append(std::vector<Value>& items, const Value& item);

  std::string_view keep(std::string text);
  Value keep(Type type, std::vector<Value> items);
  Value error(std::initializer_list<std::string_view> words);

 private:
  [[noreturn]] static void halt();

  std::size_t budget_ = 1'000'000;
  std::forward_list<std::string> texts_;
  std::forward_list<std::vector<Value>> lists_;
};

}  // namespace nodetide::cel
