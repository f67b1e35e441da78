#include "providers/kubernetes/watch.hpp"

#include <algorithm>
#include <mutex>
#include <thread>
#include <utility>

#include "messages/text.hpp"
#include "providers/edge/clock.hpp"
#include "providers/edge/log.hpp"
#include "providers/edge/survive.hpp"
#include "providers/kubernetes/api_status.hpp"
#include "providers/kubernetes/session.hpp"

namespace nodetide::kubernetes {
namespace {

// The API server walks all that is left of a list for each page, so small pages make a long list quadratic. The
// largest is as much as it asks of etcd at once.
constexpr int first_page_size = 500;
constexpr int largest_page_size = 10'000;

// The server refused a list or a watch, by an HTTP status or by an ERROR event.
class WatchRefused : public std::runtime_error {
 public:
  WatchRefused(int code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

// The steps of one list-and-watch, all on one thread.
class Follower {
 public:
  Follower(Session& session, std::string path, Query selectors, WatchHandler& handler, WatchTiming timing)
      : session_(session),
        path_(std::move(path)),
        selectors_(std::move(selectors)),
        handler_(handler),
        timing_(timing) {}

  // Starts from a new list, and goes on until the stop.
  void follow(std::stop_token stop) {
    stop_ = std::move(stop);
    version_.clear();
    reported_.reset();
    absent_ = false;
    while (!stop_.stop_requested()) {
      Duration pause = timing_.longest_backoff;
      if (!survive(path_, [&] { pause = attempt(); })) fail("an internal error", true);
      pause_for(std::max(pause, std::exchange(asked_to_wait_, {})), stop_);
    }
  }

 private:
  // Returns how long to wait before the next attempt.
  Duration attempt() {
    try {
      if (version_.empty()) list();
      watch();
      failures_ = 0;
      return {};
    } catch (const WatchRefused& refusal) {
      return refused(refusal);
    } catch (const CallError& error) {
      // The session logs outages, once for all watches.
      fail(error.what(), false, error.failure() == CallFailure::Unreachable);
    } catch (const InputError& error) {
      fail(error.what(), true);
    }
    return backoff(timing_.longest_backoff);
  }

  void stream(const Request& request, http::Request wire) {
    // A turn of its own under a rate limit.
    const http::Reply reply = session_.exchange(request, {.lane = "list" + path_}, std::move(wire));
    if (reply.ok()) return;
    asked_to_wait_ = std::min(reply.retry_after().value_or(0s), timing_.recheck);
    throw WatchRefused(reply.status, refusal_of(request, reply).what());
  }

  // A list with no resourceVersion is never older than a write of ours, and is never refused as too old or too new.
  void list() {
    std::string token;
    std::string envelope;
    int page_size = first_page_size;
    do {
      // If this page fails, perhaps for its size, the next list keeps to smaller ones.
      const int limit = page_limit_;
      if (page_size > first_page_size) page_limit_ = std::max(first_page_size, page_size / 4);
      envelope = list_page(token, page_size);
      page_limit_ = limit;
      page_size = std::min(4 * page_size, limit);
      token = string_member(raw_member(envelope, "metadata"), "continue");
    } while (!token.empty());
    std::string version(raw_string_member(raw_member(envelope, "metadata"), "resourceVersion"));
    if (version.empty()) throw InputError("the list has no resourceVersion");
    handler_.list_ends();
    version_ = std::move(version);
    listed_at_ = uptime();
    behind_ = false;
    absent_ = false;
    expired_lists_ = 0;
    page_limit_ = largest_page_size;
  }

  std::string list_page(const std::string& token, int size) {
    Request request{.path = path_, .query = selectors_, .timeout = 5min, .stop = stop_};
    // If the pages keep expiring before the last is read, one long stream is the only way through.
    if (expired_lists_ < 2) request.query.emplace_back("limit", std::to_string(size));
    if (!token.empty()) request.query.emplace_back("continue", token);
    // The cache sends the whole list at once. It is tried only once, so that the view never goes back in time.
    if (!std::exchange(asked_before_, true) && handler_.may_start_from_cache())
      request.query.emplace_back("resourceVersion", "0");
    ListSplitter splitter([this](std::string_view json) {
      if (!json.starts_with('{') || !survive(path_, [&] { handler_.changed(json); })) incomplete_ = true;
    });
    const auto open = [&] {
      if (!token.empty()) return;
      incomplete_ = false;
      handler_.list_begins();
    };
    stream(request, {.silence_timeout = timing_.term + timing_.grace,
                     .on_open = open,
                     .on_body = [&](std::string_view piece) { splitter.feed(piece); }});
    return std::string(splitter.finish());
  }

  void watch() {
    // An open watch proves little after trouble: a backlog or a 410 may follow. A short one that ends well does.
    const std::chrono::seconds term =
        behind_ ? 1s : std::chrono::floor<std::chrono::seconds>(random_between(timing_.term, timing_.term * 3 / 2));
    Request request{.path = path_, .query = selectors_, .unmetered = true, .stop = stop_};
    request.query.insert(request.query.end(), {{"watch", "true"},
                                               {"resourceVersion", version_},
                                               {"allowWatchBookmarks", "true"},
                                               {"timeoutSeconds", std::to_string(term.count())}});
    const std::string first_version = version_;
    Duration opened = uptime();
    const auto open = [&] {
      opened = uptime();
      if (!behind_) report_caught_up();
    };
    EventSplitter splitter([this](std::string_view event) { take_event(event); });
    stream(request, {.answer_timeout = 4 * timing_.grace,
                     .silence_timeout = term + timing_.grace,
                     .on_open = open,
                     .on_body = [&](std::string_view piece) { splitter.feed(piece); }});
    if (!splitter.between_events()) throw CallError(CallFailure::Uncertain, "the watch ended within an event");
    if (version_ == first_version && uptime() - opened < 500ms) {
      throw CallError(CallFailure::Uncertain, "the watch ended as soon as it began");
    }
    behind_ = false;
    if (incomplete_ && uptime() - listed_at_ >= timing_.repair) version_.clear();
  }

  void take_event(std::string_view line) {
    const WatchEvent event = read_watch_event(line);
    const std::string_view type = event.type;
    const std::string_view object = event.object;
    if (type == "ERROR") {
      const ApiStatus status = parse_api_status(object);
      throw WatchRefused(status.code, status.message.empty() ? "the watch failed" : status.message);
    }
    bool taken = object.starts_with('{');
    if (taken && (type == "ADDED" || type == "MODIFIED")) {
      taken = survive(path_, [&] { handler_.changed(object); });
    } else if (taken && type == "DELETED") {
      taken = survive(path_, [&] { handler_.deleted(object); });
    } else {
      taken = type == "BOOKMARK";
    }
    // A list either makes up for the event or shows that the object is the trouble, which another would not mend.
    if (!taken && !incomplete_) throw InputError("a watch event is too large or cannot be understood");
    if (!event.version.empty()) version_ = event.version;
  }

  Duration refused(const WatchRefused& refusal) {
    const int code = refusal.code();
    if (code == 404 && version_.empty()) return not_served(refusal.what());
    missing_since_.reset();
    if (code == 403) {
      behind_ = true;
      report(SourceState::Unavailable, refusal.what(), handler_.reports_refusal());
      // A server that has just started forbids everything until it has read the roles.
      return backoff(failures_ < 30 ? timing_.longest_backoff : timing_.recheck);
    }
    // The usual end of an outage, and proof that the server is back.
    if (code == 410 && behind_ && !version_.empty()) failures_ = 0;
    if (code == 410 && version_.empty()) ++expired_lists_;
    // Such as a broken conversion webhook. While one source is loading, the core waits with all the others.
    constexpr int patience = 12;
    if (!caught_up_once_ && code != 401 && code != 429 && failures_ >= patience) {
      version_.clear();
      report(SourceState::Unavailable, refusal.what());
    } else {
      fail(refusal.what(), code != 401 && code != 429 && code != 503, code == 410);
    }
    return backoff(timing_.longest_backoff);
  }

  Duration not_served(const std::string& detail) {
    version_.clear();
    if (!missing_since_) missing_since_ = uptime();
    if (!absent_ && listed_at_ != 0s && uptime() - missing_since_.value_or(0s) < timing_.vanishing) {
      fail(detail, true);
      return backoff(timing_.longest_backoff);
    }
    if (!absent_) {
      handler_.list_begins();
      handler_.list_ends();
    }
    absent_ = true;
    incomplete_ = false;
    failures_ = 0;
    caught_up_once_ = true;
    report(SourceState::Live, "");
    return timing_.recheck;
  }

  void fail(const std::string& detail, bool must_list, bool quiet = false) {
    behind_ = true;
    absent_ = false;
    if (must_list) version_.clear();
    report(caught_up_once_ ? SourceState::Stale : SourceState::Loading, detail, quiet);
  }

  void report_caught_up() {
    caught_up_once_ = true;
    missing_since_.reset();
    if (incomplete_) {
      report(SourceState::Unavailable, "an object is too large or cannot be understood, and is missing from the view");
    } else {
      report(SourceState::Live, "");
    }
  }

  void report(SourceState state, const std::string& detail, bool quiet = false) {
    if (stop_.stop_requested() || session_.cancelled().stop_requested()) return;
    const bool changed = std::exchange(reported_, state) != state;
    if (state == SourceState::Live) {
      if (std::exchange(warned_, false)) log::info("watching again", {{"path", path_}});
    } else if (!quiet && (!std::exchange(warned_, true) || changed)) {
      log::warn("cannot keep a full view; will keep trying", {{"path", path_}, {"error", detail}});
    }
    if (changed) survive(path_, [&] { handler_.state_changed(state, detail); });
  }

  Duration backoff(Duration longest) {
    const Duration pause = std::min(timing_.first_backoff * (1 << std::min(failures_, 16)), longest);
    failures_ = std::min(failures_ + 1, 1000);
    return random_between(pause / 2, pause);
  }

  Session& session_;
  const std::string path_;
  const Query selectors_;
  WatchHandler& handler_;
  const WatchTiming timing_;
  std::stop_token stop_;

  // Where to watch from; empty if a list must come first.
  std::string version_;
  // Events may have happened since `version_` while no watch was open.
  bool behind_ = false;
  // The last list held an object that the handler did not get.
  bool incomplete_ = false;
  // The handler has been given the empty list of a kind that is not served.
  bool absent_ = false;
  bool caught_up_once_ = false;
  bool asked_before_ = false;
  bool warned_ = false;
  int failures_ = 0;
  int expired_lists_ = 0;
  int page_limit_ = largest_page_size;
  Duration asked_to_wait_{};
  Duration listed_at_{};
  std::optional<Duration> missing_since_;
  std::optional<SourceState> reported_;
};

}  // namespace

struct Watch::State {
  std::mutex mutex;
  // Ends the follower's present run, for a new list or for good.
  std::stop_source run;
  std::jthread thread;

  void interrupt() {
    const std::lock_guard lock(mutex);
    run.request_stop();
  }

  void keep_following(Follower& follower, const std::stop_token& stop, const std::stop_token& cancelled) {
    const auto relay = [this] { interrupt(); };
    const std::stop_callback on_stop(stop, relay);
    const std::stop_callback on_cancel(cancelled, relay);
    while (true) {
      std::unique_lock lock(mutex);
      if (stop.stop_requested() || cancelled.stop_requested()) return;
      run = {};
      const std::stop_token token = run.get_token();
      lock.unlock();
      follower.follow(token);
    }
  }
};

Watch::Watch(Client& client, std::string path, Query selectors, WatchHandler& handler, WatchTiming timing)
    : state_(std::make_unique<State>()) {
  Session& session = *client.session_;
  state_->thread = std::jthread([state = state_.get(),
                                 follower = Follower(session, std::move(path), std::move(selectors), handler, timing),
                                 cancelled = session.cancelled()](const std::stop_token& stop) mutable {
    state->keep_following(follower, stop, cancelled);
  });
}

Watch::~Watch() = default;

void Watch::relist() { state_->interrupt(); }

}  // namespace nodetide::kubernetes
