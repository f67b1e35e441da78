#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "providers/cloud/tracker.hpp"

namespace nodetide::cloud {

// A pause that doubles while calls keep failing, and is never shorter than the cloud asks for.
class Hold {
 public:
  void extend(const std::exception& error, Duration longest, Time now);
  [[nodiscard]] Time until() const { return until_; }

 private:
  Time until_;
  Duration length_{};
};

// All that is known of the groups, shared by the poller and the commands. `mutex` guards everything but `line`, and is
// never held during a call.
struct Inventory {
  struct Entry {
    Tracker tracker;
    std::optional<StaticGroup> named;
    // The cloud has throttled a call for this group. Commands wait for that too.
    Hold throttled;
    // Why the last reading failed, or empty.
    std::string failure;
  };

  // Throws InputError.
  Inventory(const Api& api, const Options& options);

  // Applies --nodes and hands the reading to the tracker.
  Description take(const GroupId& id, Description reading, Time began);
  // True once the absence is believed.
  bool take_absence(const GroupId& id, Time began);
  void take_failure(const GroupId& id, const std::exception& error);
  void notify();

  [[nodiscard]] Time now() const { return line.clock.now(); }

  // How long a listing or a group may go unread before that is reported, and how long a group must be missing before it
  // counts as deleted.
  const Duration patience;
  Line line;
  std::mutex mutex;
  std::condition_variable_any changed;
  std::uint64_t changes = 0;
  // Entries stay, so that a group which returns goes on counting its generations.
  std::map<GroupId, Entry> entries;
};

bool is_throttling(const std::exception& error);

}  // namespace nodetide::cloud
