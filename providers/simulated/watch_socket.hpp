#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "providers/simulated/change_log.hpp"
#include "providers/simulated/faults.hpp"
#include "providers/simulated/process.hpp"
#include "providers/watch.hpp"

namespace nodetide::simulated {

class ObjectListener : public watch::Listener {
 public:
  virtual void take(const ServedObject& served) = 0;
};

// What the sockets of one process talk to.
struct WatchServer {
  const Objects& objects;
  Process& process;
  Faults& faults;
  ChangeLog changes;
};

// Runs a watch actor against one source of the simulated API server. Requests arrive at once; objects are delivered
// in order, each some lag after the moment that it shows.
class WatchSocket final : public watch::Socket {
 public:
  WatchSocket(const WatchServer& server, Source source, const watch::ActorFactory& make_actor,
              ObjectListener& listener);
  WatchSocket(const WatchSocket&) = delete;
  WatchSocket& operator=(const WatchSocket&) = delete;

  // Lists, for the first time or again.
  void start() { actor_->handle(watch::Start{}, now()); }
  // The server's latest change is to this source.
  void note_change();
  // The connection falls silent, and breaks after `unnoticed`. Requests then fail for `outage`.
  void interrupt(Duration unnoticed, Duration outage, OutageKind kind);

  void send(watch::Request request) override;
  void set_timer(Duration delay) override;
  void report_rewind() override;
  // A simulation has its timeline in place of a log.
  void info(std::string_view /*message*/) override {}
  void warn(std::string_view /*message*/, log::Fields /*fields*/) override {}
  [[nodiscard]] std::string_view resource() const override { return name_of(source_); }

 private:
  // What the first page of a list saw. Its later pages come from this too.
  struct Listing {
    Time time;
    std::uint64_t version = 0;
    std::vector<ServedObject> objects;
  };
  struct Stream {
    Time ends;
    // The last version before a change that came too late for this stream.
    std::optional<std::uint64_t> cut_off;
  };

  [[nodiscard]] Time now() const { return server_.process.now(); }
  void abandon();
  void fall_silent(const watch::Request& request);
  [[nodiscard]] watch::Message outage_reply(watch::Failed::Kind failure) const;
  void serve_page(const watch::Request& request);
  void serve_watch(const watch::Request& request);
  void send_change(std::uint64_t version);
  void end_stream();
  watch::Handover handover(ServedObject served);
  void reply(Time due, watch::Message message);
  void schedule_delivery();
  void deliver();

  const WatchServer& server_;
  Source source_;
  ObjectListener& listener_;
  // Empty while the actor waits for its timer.
  std::optional<watch::Request> request_;
  Listing listing_;
  std::optional<Stream> stream_;
  // Messages on their way, with the time at which each is due.
  std::deque<std::pair<Time, watch::Message>> replies_;
  // Rises when a request is abandoned, so that the tasks which were scheduled for it do nothing.
  std::uint64_t exchange_ = 0;
  bool delivering_ = false;
  Time last_heard_;
  Time silent_until_;
  Time down_until_;
  OutageKind outage_kind_ = OutageKind::Unreachable;
  std::unique_ptr<watch::Actor> actor_;
};

}  // namespace nodetide::simulated
