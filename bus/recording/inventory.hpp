#pragma once

#include <map>
#include <unordered_map>

#include "messages/protocol/events.hpp"

namespace nodetide::recording {

// The last word on each object and source. It knows nothing of actors, so every release can start from it.
class Inventory {
 public:
  void note(const Event& event);
  // What brings a new core up to date: the objects in order, then the rest.
  [[nodiscard]] std::vector<Event> events() const;

 private:
  using Subject = std::pair<Source, ObjectName>;
  struct SubjectHash {
    std::size_t operator()(const Subject& subject) const;
  };

  std::unordered_map<Subject, Object, SubjectHash> objects_;
  std::map<Source, SourceChanged> sources_;
  // By the kind of event.
  std::map<std::size_t, Event> standing_;
};

}  // namespace nodetide::recording
