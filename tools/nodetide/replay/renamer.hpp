#pragma once

#include <memory>

#include "bus/recording/entries.hpp"

namespace nodetide::replaying {

// Renames what belongs to workloads, wherever an entry holds it. Nodes, groups and their labels stay as they are.
// It must see every entry twice: once to learn the names, and after `settle` to change them.
class Renamer {
 public:
  Renamer();
  ~Renamer();

  void rename(recording::Entry& entry);
  void settle();

 private:
  class Walk;
  std::unique_ptr<Walk> walk_;
};

}  // namespace nodetide::replaying
