#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "providers/kubernetes/decoder.hpp"
#include "providers/kubernetes/watch.hpp"

namespace nodetide::kubernetes {

// Turns what one watch sees into events. It keeps only a digest of each object: enough to drop updates that change
// nothing, and to tell what a new list lacks.
class SourceView final : public WatchHandler {
 public:
  // `relist` is called when an event cannot even be put to a name, since only a new list can make up for that.
  SourceView(Source source, EventSink& sink, std::function<void()> relist);

  // Says `Loading`, makes the next list publish every object, and holds `Live` back until it has. Safe from any
  // thread.
  void publish_all_again();

  void list_begins() override;
  void changed(std::string_view json) override;
  void deleted(std::string_view json) override;
  void list_ends() override;
  void state_changed(const WatchHealth& health) override;
  [[nodiscard]] std::string_view loss_if_forbidden() const override;
  [[nodiscard]] std::string_view sole_object() const override;

 private:
  struct Entry {
    // Of the version that the core holds. Empty if that has to be published again.
    Digest digest;
    bool listed = true;
  };
  struct Problem {
    std::string text;
    bool listed = true;
  };

  void observe(const std::string& key, Observed observed);
  void forget(const std::string& key);
  void note_problem(const ObjectName& name, const std::string& problem);
  void note_invalid_priorities(const ObjectName& name, const std::string& problem);
  void note_doubt(const Observed& observed);
  void note_warning(const Observed& observed, const std::string& warning);
  void notify_once(Digest subject, Notice notice);
  void send(Event event);
  void flush();
  void publish_state(bool even_if_unchanged);

  Source source_;
  EventSink& sink_;
  std::function<void()> relist_;
  Decoder decoder_;
  // Both by "namespace/name".
  std::unordered_map<std::string, Entry> entries_;
  std::map<std::string, Problem> problems_;
  std::unordered_set<std::uint64_t> notified_;
  std::optional<Observed> good_priorities_;
  // Its text is empty unless the latest priorities are invalid.
  Problem rejection_;
  // Objects of the first list, which go to the core in runs so that it is not woken for each.
  std::vector<Event> held_;
  SourceChanged watch_state_;
  std::mutex state_mutex_;
  SourceChanged published_state_;
  std::atomic<bool> republish_ = false;
  bool listing_ = false;
};

}  // namespace nodetide::kubernetes
