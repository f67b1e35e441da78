#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "messages/protocol/commands.hpp"

namespace nodetide {

// The removals that this process began, and whether the provider has heard of each. Safe from any thread.
class OwnRemovals {
 public:
  void add(const NodeName& node, RemovalId id);
  [[nodiscard]] bool contains(const NodeName& node, RemovalId id);
  void erase(const NodeName& node, RemovalId id);
  // Forgets any removal of this node.
  void erase(const NodeName& node);

  // Call it before the provider hears of the removal. Returns whether this process began it, and throws Refusal if it
  // has been withdrawn.
  bool offer(const NodeName& node, RemovalId id);
  // True if the provider has never heard of this removal, and now never will.
  bool withdraw(const NodeName& node, RemovalId id);

  // An undo for each. Those that need no provider come first, so that a hanging one cannot use up the time.
  [[nodiscard]] std::vector<UndoRemoval> undos();

 private:
  enum class Stage : std::uint8_t {
    Begun,
    Offered,    // Its machine may carry a mark, so an undo has to ask the provider.
    Withdrawn,  // It is being undone without the provider, so it must never be offered.
  };
  struct Entry {
    RemovalId id;
    Stage stage = Stage::Begun;
  };

  // The caller holds the mutex.
  Entry* find(const NodeName& node, RemovalId id);

  std::mutex mutex_;
  std::map<NodeName, Entry> entries_;
};

}  // namespace nodetide
