#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "actors/watch/watch_term.hpp"
#include "messages/model/backoff.hpp"
#include "messages/model/random.hpp"
#include "providers/watch.hpp"

namespace nodetide::watch {

struct Timing {
  // Each watch request asks the server to end it after this long, plus up to half as much again.
  std::chrono::seconds term = 60s;
  // A connection that is silent for this long past its term is dead.
  Duration grace = 5s;
  ExponentialBackoff backoff{100ms, 3s};
  // How often to look again at a kind that is not served, or is forbidden and optional.
  Duration recheck = 30s;
  // How often to read a sole object that may not be watched.
  Duration poll = 10s;
  // A kind that was served must be refused for this long to count as gone; a restarting server may not know it yet.
  Duration vanishing = 10s;
  // How often to list again while an object is missing from the view.
  Duration repair = 5min;
};

// Lists one collection in pages, watches it, and recovers from every failure. It has no thread, clock or I/O.
//
// A server whose etcd was restored accepts a version from the history that it has lost, and says nothing. So only a
// watch that ran its whole term is resumed; after any other, the server may have restarted, and a list comes first.
class WatchActor final : public Actor {
 public:
  WatchActor(Socket& socket, Listener& listener, Seed seed, Timing timing = {})
      : socket_(socket), listener_(listener), timing_(timing), random_{seed.value}, term_(timing.term) {}

  void handle(const Message& message, Time now) override;

 private:
  enum class Phase : std::uint8_t { Waiting, Listing, Watching, Probing, Polling };
  enum class Log : std::uint8_t { Warn, Quiet };

  // The server walks all that is left of a list for each page, so small pages make a long list quadratic. The largest
  // is as much as it asks of etcd at once.
  static constexpr int first_page_size = 500;
  static constexpr int largest_page_size = 10'000;

  void on(const Start& start);
  void on(const TimerFired& timer);
  void on(const Opened& opened);
  void on(const Item& item);
  void on(const PageEnded& page);
  void on(const ObjectEvent& event);
  void on(const Bookmark& bookmark);
  void on(const StreamEnded& end);
  void on(const Refused& refusal);
  void on(const Failed& failure);

  void list_or_watch();
  void request_page(int size, const std::string& continue_token);
  void end_page(const PageEnded& page);
  void end_list(const std::string& version);
  void expire_grace();
  void request_watch();
  bool tolerates_drop();
  void renew_watch();
  void advance_to(const std::string& version);
  void check_for_rewind(const std::string& latest);

  void handle_error_status(const Refused& refusal);
  void handle_not_served(const std::string& detail);
  void handle_forbidden(const std::string& detail);
  void go_without();
  void end_poll();
  void warn_of_narrow_role(const std::string& effect);
  bool has_vanished();
  void list_nothing();

  void fall_behind();
  void report_stale(const std::string& detail, Log log, bool unauthorized = false);
  void report_caught_up();
  void report(const Health& health, Log log = Log::Warn);
  void back_off();
  void wait(Duration delay);

  Socket& socket_;
  Listener& listener_;
  const Timing timing_;
  Random random_;
  WatchTerm term_;
  // Of the message being handled.
  Time now_;
  Phase phase_ = Phase::Waiting;

  // Where to watch from; empty if a list must come first.
  std::string version_;
  // The last version seen, as a number, and when that was last compared with the server's.
  std::int64_t reached_ = 0;
  Time checked_at_;
  std::optional<Time> listed_at_;

  struct Page {
    int size = 0;
    bool first = true;
  } page_;
  // The largest page size of this list, and that of the next list should this one fail.
  int page_limit_ = largest_page_size;
  int next_page_limit_ = largest_page_size;
  // Lists in a row whose continue token expired.
  int expired_lists_ = 0;

  struct Stream {
    std::chrono::seconds term{};
    // An end before this time is early.
    Time due;
    std::optional<Time> opened;
    Time last_heard;
  } stream_;
  // When a watch was dropped, as long as the view still counts as live.
  std::optional<Time> dropped_at_;

  // Events may have happened since `version_` while no watch was open.
  bool behind_ = false;
  // The last list held an object that the listener did not get.
  bool incomplete_ = false;
  // The listener has been given the empty list of a kind that is not served, or is forbidden.
  bool absent_ = false;
  // Since when every list has been refused.
  std::optional<Time> missing_since_;
  // What the last 403 said, and whether the log says that the kind is polled or left out because of it.
  std::string denial_;
  bool narrow_role_ = false;

  int failures_ = 0;
  Duration retry_after_{};
  bool caught_up_once_ = false;
  bool warned_ = false;
  // The last state, and whether it was due to a refusal.
  std::optional<std::pair<SourceState, bool>> reported_;
};

ActorFactory actor_factory(Timing timing = {});

}  // namespace nodetide::watch
