#include "providers/kubernetes/watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <thread>
#include <utility>

#include "messages/model/text.hpp"
#include "providers/kubernetes/api_status.hpp"
#include "providers/kubernetes/session.hpp"
#include "providers/kubernetes/watch_term.hpp"
#include "support/clock.hpp"
#include "support/log.hpp"
#include "support/survive.hpp"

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

std::string_view version_of_list(std::string_view envelope) {
  return raw_string_member(raw_member(envelope, "metadata"), "resourceVersion");
}

// The steps of one list-and-watch, all on one thread.
//
// A server whose etcd was restored accepts a version from the history that it has lost, and says nothing. So only a
// watch that ran its whole term is resumed; after any other, the server may have restarted, and a list comes first.
class Follower {
 public:
  Follower(Session& session, std::string path, Query selectors, WatchHandler& handler, WatchTiming timing)
      : session_(session),
        path_(std::move(path)),
        selectors_(std::move(selectors)),
        handler_(handler),
        timing_(timing),
        term_(timing.term) {}

  // Starts from a new list, and goes on until the stop.
  void follow(std::stop_token stop, std::stop_token history) {
    stop_ = std::move(stop);
    version_.clear();
    reached_ = 0;
    reported_.reset();
    absent_ = false;
    if (std::exchange(history_, std::move(history)).stop_requested())
      fail("the API server has gone back to an earlier state", true, true);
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
      return list_and_watch();
    } catch (const CallError& error) {
      // The session logs outages, once for all watches.
      fail(error.what(), true, error.failure() == CallFailure::Unreachable);
    } catch (const InputError& error) {
      fail(error.what(), true);
    }
    return backoff(timing_.longest_backoff);
  }

  Duration list_and_watch() {
    try {
      if (version_.empty()) list();
      watch();
      failures_ = 0;
      return {};
    } catch (const WatchRefused& refusal) {
      return refused(refusal);
    }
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
    const std::string_view version = version_of_list(envelope);
    if (version.empty()) throw InputError("the list has no resourceVersion");
    handler_.list_ends();
    check_history(version);
    reach(version);
    listed_at_ = uptime();
    dropped_at_.reset();
    if (std::exchange(making_do_, false)) log::info("allowed to list now", {{"path", path_}});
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
    ListSplitter splitter([this](std::string_view json) {
      if (!json.starts_with('{') || !survive(path_, [&] { handler_.changed(json); })) incomplete_ = true;
    });
    const auto open = [&] {
      if (!token.empty()) return;
      incomplete_ = false;
      handler_.list_begins();
    };
    // The view is still called live after a dropped watch, but only for as long as the grace.
    const auto check_grace = [&] {
      if (dropped_at_ && uptime() - *dropped_at_ > timing_.grace)
        fail("listing again after a watch was dropped", true, true);
    };
    check_grace();
    if (dropped_at_) request.timeout = timing_.grace;
    stream(request, {.answer_timeout = dropped_at_ ? std::optional(timing_.grace) : std::nullopt,
                     .silence_timeout = dropped_at_ ? timing_.grace : timing_.term + timing_.grace,
                     .on_open = open,
                     .on_body = [&](std::string_view piece) {
                       check_grace();
                       splitter.feed(piece);
                     }});
    return std::string(splitter.finish());
  }

  void watch() {
    // An open watch proves little after trouble: a backlog or a 410 may follow. A short one that ends well does.
    const std::chrono::seconds term = behind_ ? 1s : term_.next();
    Request request{.path = path_, .query = selectors_, .unmetered = true, .stop = stop_};
    request.query.insert(request.query.end(), {{"watch", "true"},
                                               {"resourceVersion", version_},
                                               {"allowWatchBookmarks", "true"},
                                               {"timeoutSeconds", std::to_string(term.count())}});
    const Duration due = uptime() + term - 250ms;
    std::optional<Duration> opened;
    Duration heard{};
    const auto open = [&] {
      opened = heard = uptime();
      if (!behind_) report_caught_up();
    };
    EventSplitter splitter([this](std::string_view event) { take_event(event); });
    const auto feed = [&](std::string_view piece) {
      splitter.feed(piece);
      heard = uptime();
    };
    try {
      stream(request, {.answer_timeout = 4 * timing_.grace,
                       .silence_timeout = term + timing_.grace,
                       .on_open = open,
                       .on_body = feed});
      if (!splitter.between_events()) throw CallError(CallFailure::Uncertain, "the watch ended within an event");
      if (uptime() < due) throw CallError(CallFailure::Uncertain, "the watch ended early");
    } catch (const CallError&) {
      if (!opened || uptime() >= due || !excuse_drop(uptime() - *opened, uptime() - heard)) throw;
      return;
    }
    // This process was paused, or far behind, and cannot tell when the watch really ended.
    if (uptime() > opened.value_or(due) + term + timing_.grace) {
      fail("the watch ended late", true, true);
      return;
    }
    term_.note_completed();
    behind_ = false;
    if (uptime() - checked_at_ >= timing_.term) probe();
    if (incomplete_ && uptime() - listed_at_ >= timing_.repair) version_.clear();
  }

  // True if a load balancer may have dropped the watch for being idle. The view then stays live if a list comes soon.
  bool excuse_drop(Duration age, Duration silence) {
    term_.note_dropped(age, silence);
    if (age >= shortest_connection_limit) failures_ = 0;
    if (silence < shortest_connection_limit || behind_) return false;
    version_.clear();
    dropped_at_ = uptime();
    return true;
  }

  // Between two watches, a load balancer may have moved to a restored server with no sign of trouble.
  void probe() {
    Request request{.path = path_, .query = selectors_, .unmetered = true, .stop = stop_};
    request.query.emplace_back("limit", "1");
    ListSplitter splitter([](std::string_view) {});
    try {
      stream(request,
             {.silence_timeout = timing_.grace, .on_body = [&](std::string_view piece) { splitter.feed(piece); }});
      check_history(version_of_list(splitter.finish()));
    } catch (const std::runtime_error&) {
      // If the trouble lasts, the next watch meets it.
      asked_to_wait_ = {};
    }
  }

  // A list of the latest state is never older than anything seen before it.
  void check_history(std::string_view latest) {
    checked_at_ = uptime();
    if (parse_integer(latest).value_or(reached_) < reached_) session_.note_rewind(history_);
  }

  void reach(std::string_view version) {
    version_ = version;
    reached_ = parse_integer(version).value_or(0);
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
    if (!event.version.empty()) reach(event.version);
  }

  Duration refused(const WatchRefused& refusal) {
    const int code = refusal.code();
    if (code == 404 && version_.empty()) return not_served(refusal.what());
    if (code == 403) return forbidden(refusal.what());
    missing_since_.reset();
    // The usual end of an outage, and proof that the server is back.
    if (code == 410 && behind_ && !version_.empty()) failures_ = 0;
    if (code == 410 && version_.empty()) ++expired_lists_;
    // Such as a broken conversion webhook. While one source is loading, the core waits with all the others.
    constexpr int patience = 12;
    if (!caught_up_once_ && code != 401 && code != 429 && failures_ >= patience) {
      version_.clear();
      report({SourceState::Unavailable, refusal.what()});
    } else {
      fail(refusal.what(), code != 401 && code != 429, code == 410, code == 401);
    }
    return backoff(timing_.longest_backoff);
  }

  Duration forbidden(const std::string& refusal) {
    const std::string detail = handler_.reports_refusal() ? refusal
                                                          : fmt::format("{}; allow list and watch on {}", refusal,
                                                                        path_.substr(path_.rfind('/') + 1));
    if (poll_sole_object()) {
      warn_of_making_do("it is read every " + format_duration(timing_.poll) + " instead", detail);
      return timing_.poll;
    }
    const std::string_view loss = handler_.loss_if_forbidden();
    if (!loss.empty() && std::exchange(version_, {}).empty() && has_vanished()) {
      warn_of_making_do(std::string(loss), detail);
      list_nothing();
    } else {
      behind_ = true;
      absent_ = false;
      dropped_at_.reset();
      report({SourceState::Unavailable, detail, true}, handler_.reports_refusal());
    }
    // A server that has just started forbids everything until it has read the roles.
    const bool can_wait = failures_ >= 30 && (absent_ || handler_.reports_refusal());
    return can_wait ? timing_.recheck : backoff(timing_.longest_backoff);
  }

  // False if there is none, or if that is refused too.
  bool poll_sole_object() {
    if (handler_.sole_object().empty()) return false;
    const Request request{
        .path = path_ + "/" + path_segment(handler_.sole_object()), .timeout = 2 * timing_.grace, .stop = stop_};
    http::Reply reply = session_.exchange(request, {.lane = "list" + path_});
    if (!reply.ok() && reply.status != 404) return false;
    const std::size_t size = reply.body.size();
    const std::string_view json = std::string_view(reply.body.append(json_padding, ' ')).substr(0, size);
    version_.clear();
    handler_.list_begins();
    incomplete_ = reply.ok() && !survive(path_, [&] { handler_.changed(json); });
    handler_.list_ends();
    report_caught_up();
    return true;
  }

  void warn_of_making_do(const std::string& effect, const std::string& detail) {
    if (std::exchange(making_do_, true)) return;
    log::warn("not allowed to watch this kind; going on", {{"path", path_}, {"effect", effect}, {"error", detail}});
  }

  Duration not_served(const std::string& detail) {
    version_.clear();
    if (!has_vanished()) {
      fail(detail, true);
      return backoff(timing_.longest_backoff);
    }
    list_nothing();
    failures_ = 0;
    return timing_.recheck;
  }

  // Call it for each list that is refused.
  bool has_vanished() {
    const Duration since = missing_since_.value_or(uptime());
    missing_since_ = since;
    return absent_ || listed_at_ == 0s || uptime() - since >= timing_.vanishing;
  }

  void list_nothing() {
    if (!std::exchange(absent_, true)) {
      handler_.list_begins();
      handler_.list_ends();
    }
    incomplete_ = false;
    caught_up_once_ = true;
    report({SourceState::Live});
  }

  void fail(const std::string& detail, bool must_list, bool quiet = false, bool unauthorized = false) {
    behind_ = true;
    absent_ = false;
    dropped_at_.reset();
    if (must_list) version_.clear();
    report({caught_up_once_ ? SourceState::Stale : SourceState::Loading, detail, unauthorized}, quiet);
  }

  void report_caught_up() {
    caught_up_once_ = true;
    missing_since_.reset();
    if (incomplete_) {
      report(
          {SourceState::Unavailable, "an object is too large or cannot be understood, and is missing from the view"});
    } else {
      report({SourceState::Live});
    }
  }

  void report(const WatchHealth& health, bool quiet = false) {
    if (stop_.stop_requested() || session_.cancelled().stop_requested()) return;
    const std::pair news(health.state, health.forbidden);
    const bool changed = std::exchange(reported_, news) != news;
    if (health.state == SourceState::Live) {
      if (std::exchange(warned_, false) && !making_do_) log::info("watching again", {{"path", path_}});
    } else if (!quiet && (!std::exchange(warned_, true) || changed)) {
      log::warn("cannot keep a full view; will keep trying", {{"path", path_}, {"error", health.detail}});
    }
    if (changed) survive(path_, [&] { handler_.state_changed(health); });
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
  WatchTerm term_;
  std::stop_token stop_;
  std::stop_token history_;

  // Where to watch from; empty if a list must come first.
  std::string version_;
  // The last version seen, as a number, and when that was last compared with the server's.
  std::int64_t reached_ = 0;
  Duration checked_at_{};
  // When a watch was dropped that still counts as live.
  std::optional<Duration> dropped_at_;
  // Events may have happened since `version_` while no watch was open.
  bool behind_ = false;
  // The last list held an object that the handler did not get.
  bool incomplete_ = false;
  // The handler has been given the empty list of a kind that is not served, or is forbidden.
  bool absent_ = false;
  // It is forbidden, and is polled or done without.
  bool making_do_ = false;
  bool caught_up_once_ = false;
  bool warned_ = false;
  int failures_ = 0;
  int expired_lists_ = 0;
  int page_limit_ = largest_page_size;
  Duration asked_to_wait_{};
  Duration listed_at_{};
  std::optional<Duration> missing_since_;
  std::optional<std::pair<SourceState, bool>> reported_;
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

  void keep_following(Follower& follower, Session& session, const std::stop_token& stop) {
    const std::stop_token cancelled = session.cancelled();
    const auto relay = [this] { interrupt(); };
    const std::stop_callback on_stop(stop, relay);
    const std::stop_callback on_cancel(cancelled, relay);
    while (true) {
      std::unique_lock lock(mutex);
      if (stop.stop_requested() || cancelled.stop_requested()) return;
      run = {};
      const std::stop_token token = run.get_token();
      lock.unlock();
      const std::stop_token history = session.history();
      const std::stop_callback on_rewind(history, relay);
      follower.follow(token, history);
    }
  }
};

Watch::Watch(Client& client, std::string path, Query selectors, WatchHandler& handler, WatchTiming timing)
    : state_(std::make_unique<State>()) {
  Session& session = *client.session_;
  state_->thread = std::jthread(
      [state = state_.get(), follower = Follower(session, std::move(path), std::move(selectors), handler, timing),
       &session](const std::stop_token& stop) mutable { state->keep_following(follower, session, stop); });
}

Watch::~Watch() = default;

void Watch::relist() { state_->interrupt(); }

}  // namespace nodetide::kubernetes
