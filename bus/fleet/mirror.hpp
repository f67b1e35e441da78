#pragma once

#include <array>
#include <map>

#include "messages/protocol/events.hpp"

namespace nodetide::fleet {

// The sum of an edge's events, from which any number of cores can begin.
class Mirror {
 public:
  // For every event of the edge.
  void take(const Event& event, Time now);
  // For every command that is passed to the edge.
  void take(const Command& command, Time now);

  // Publishes the snapshot: every object, then the state of each source, then the last heartbeat.
  void replay(EventSink& sink) const;
  // While a change of some group's size may be missing from it: the time at which that is no longer waited for.
  std::optional<Time> unsettled_until(Time now);
  // Nodes that carry the intent to remove them, and whose machines are not leaving yet.
  [[nodiscard]] std::vector<std::pair<NodeName, RemovalIntent>> open_removals() const;

 private:
  struct Table {
    std::map<ObjectName, Object> objects;
    std::optional<SourceChanged> state;
  };
  struct Write {
    GroupId group;
    Time until;
    // Known once it is done.
    std::optional<std::int64_t> generation;
  };

  Table& table(Source source) { return tables_.at(static_cast<std::size_t>(source)); }
  [[nodiscard]] const Group* group(const GroupId& id) const;

  std::array<Table, source_count> tables_;
  std::optional<Heartbeat> heartbeat_;
  std::map<CommandId, Write> writes_;
};

}  // namespace nodetide::fleet
