#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "messages/protocol/events.hpp"

namespace nodetide {

// The latest that an edge has said about each object and source. It knows nothing of actors, so a core of any release
// can start from it.
class EventMirror {
 public:
  void take(const Event& event);

  // What brings a new core up to date: every object, the state of each source, and then the latest heartbeat, epoch and
  // limits.
  [[nodiscard]] std::vector<Event> events() const;
  // In the order of their names.
  [[nodiscard]] std::vector<Observed> objects(Source source) const;
  // Null if there is none.
  [[nodiscard]] const Group* group(const GroupId& id) const;

 private:
  struct NameHash {
    std::size_t operator()(const ObjectName& name) const;
  };
  struct Table {
    std::unordered_map<ObjectName, Object, NameHash> objects;
    std::optional<SourceChanged> state;
  };

  Table& table(Source source) { return tables_.at(static_cast<std::size_t>(source)); }
  [[nodiscard]] const Table& table(Source source) const { return tables_.at(static_cast<std::size_t>(source)); }

  std::array<Table, source_count> tables_;
  // By the kind of event.
  std::map<std::size_t, Event> latest_;
};

}  // namespace nodetide
