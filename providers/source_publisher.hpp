#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "providers/watch.hpp"

namespace nodetide {

// Turns the lists and changes of one source into events. It keeps only a digest of each object: enough to drop updates
// that change nothing, and to tell what a new list lacks.
class SourcePublisher {
 public:
  SourcePublisher(Source source, EventSink& sink)
      : source_(source), sink_(sink), watch_state_{source}, published_state_{source} {}

  // Says `Loading`, makes the next list publish every object, and holds `Live` back until it has. Unlike the other
  // calls, it is safe from any thread.
  void publish_all_again();

  void list_begins();
  // Publishes `Gone` for each object that the list lacked. True if there was one.
  bool list_ends();
  [[nodiscard]] bool listing() const { return listing_; }

  // Notes that the object exists. True if the core lacks this version, which the caller must then send.
  bool update(const ObjectName& name, Digest digest);
  // Notes that the object still exists, so that the core keeps the version that it has.
  void keep(const ObjectName& name);
  // Publishes `Gone`, and returns true, if the core has the object.
  bool remove(const ObjectName& name);
  void send(Event event);

  void state_changed(const watch::Health& health);
  // Publishes the state if it is news. A problem makes a live source unavailable.
  void publish_state(const std::string& problem = "", const std::string& rejected_config = "");

 private:
  struct Entry {
    // Of the version that the core holds. Empty if that has to be published again.
    Digest digest;
    bool listed = true;
  };

  void flush();

  Source source_;
  EventSink& sink_;
  // By "namespace/name".
  std::unordered_map<std::string, Entry> entries_;
  // Objects of the first list, which go to the core in batches so that it is not woken for each.
  std::vector<Event> held_;
  SourceChanged watch_state_;
  // The watch has reported a state since the last `publish_state`, which is published even if it is the same.
  bool state_reported_ = false;
  std::mutex state_mutex_;
  SourceChanged published_state_;
  std::atomic<bool> republish_ = false;
  bool listing_ = false;
};

}  // namespace nodetide
