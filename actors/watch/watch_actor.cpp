#include "actors/watch/watch_actor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/text.hpp"
#include "support/survive.hpp"

namespace nodetide::watch {

ActorFactory actor_factory(Timing timing) {
  return [timing](Socket& socket, Listener& listener, Seed seed) {
    return std::make_unique<WatchActor>(socket, listener, seed, timing);
  };
}

void WatchActor::handle(const Message& message, Time now) {
  now_ = now;
  std::visit([this](const auto& held) { on(held); }, message);
}

void WatchActor::on(const Start& start) {
  version_.clear();
  reached_ = 0;
  reported_.reset();
  absent_ = false;
  retry_after_ = {};
  if (start.server_rewound) report_stale("the API server has gone back to an earlier state", Log::Quiet);
  list_or_watch();
}

void WatchActor::on(const TimerFired& /*timer*/) { list_or_watch(); }

void WatchActor::on(const Opened& /*opened*/) {
  if (phase_ == Phase::Watching) {
    stream_.opened = stream_.last_heard = now_;
    if (!behind_) report_caught_up();
  } else if (phase_ == Phase::Polling || page_.first) {
    incomplete_ = false;
    listener_.list_begins();
  }
}

void WatchActor::on(const Item& item) {
  expire_grace();
  if (!item.hand_over && !listener_.sole_object().empty()) {
    // Were the list to end without it, the object would pass for deleted.
    on(Failed{Failed::Kind::Malformed, "the reply is not a Kubernetes object"});
  } else if (!item.hand_over || !item.hand_over()) {
    incomplete_ = true;
  }
}

void WatchActor::on(const PageEnded& page) {
  if (phase_ == Phase::Listing) {
    end_page(page);
  } else if (phase_ == Phase::Polling) {
    end_poll();
  } else {
    check_for_rewind(page.version);
    renew_watch();
  }
}

void WatchActor::on(const ObjectEvent& event) {
  const bool taken = event.hand_over && event.hand_over();
  // A list either makes up for the event or shows that the object is the trouble, which a second list would not mend.
  if (!taken && !incomplete_) {
    on(Failed{Failed::Kind::Malformed, "a watch event is too large or cannot be understood"});
  } else if (listener_.needs_list()) {
    on(Start{});
  } else {
    advance_to(event.version);
  }
}

void WatchActor::on(const Bookmark& bookmark) { advance_to(bookmark.version); }

void WatchActor::on(const StreamEnded& /*end*/) {
  if (now_ < stream_.due) {
    on(Failed{Failed::Kind::Broken, "the watch ended early"});
    return;
  }
  // This process was paused, or far behind, and cannot tell when the watch really ended.
  if (now_ > stream_.opened.value_or(stream_.due) + stream_.term + timing_.grace) {
    version_.clear();
    report_stale("the watch ended late", Log::Quiet);
    renew_watch();
    return;
  }
  term_.note_completed();
  behind_ = false;
  if (now_ - checked_at_ < timing_.term) {
    renew_watch();
    return;
  }
  // Between two watches, a load balancer may have moved to a restored server with no sign of trouble.
  phase_ = Phase::Probing;
  socket_.send({.kind = Request::Kind::Probe, .limit = 1, .silence_timeout = timing_.grace});
}

void WatchActor::on(const Refused& refusal) {
  if (phase_ == Phase::Probing) {
    // If the trouble lasts, the next watch meets it.
    renew_watch();
  } else if (phase_ == Phase::Polling && refusal.code == 404) {
    on(Opened{});
    end_poll();
  } else if (phase_ == Phase::Polling) {
    go_without();
  } else {
    retry_after_ = std::min(refusal.retry_after, timing_.recheck);
    if (refusal.code == 403) {
      handle_forbidden(refusal.detail);
    } else if (refusal.code == 404 && version_.empty()) {
      handle_not_served(refusal.detail);
    } else {
      handle_error_status(refusal);
    }
  }
}

void WatchActor::on(const Failed& failure) {
  const bool dropped = phase_ == Phase::Watching && failure.kind == Failed::Kind::Broken;
  if (phase_ == Phase::Probing || (dropped && tolerates_drop())) {
    renew_watch();
    return;
  }
  version_.clear();
  // The socket logs an outage once for all watches.
  report_stale(failure.detail, failure.kind == Failed::Kind::Unreachable ? Log::Quiet : Log::Warn);
  if (failure.kind == Failed::Kind::Internal) {
    wait(timing_.backoff.longest);
  } else {
    back_off();
  }
}

void WatchActor::list_or_watch() {
  if (version_.empty()) {
    page_limit_ = next_page_limit_;
    request_page(first_page_size, "");
  } else {
    request_watch();
  }
}

// A list with no version is never older than a write of ours, and is never refused as too old or too new.
void WatchActor::request_page(int size, const std::string& continue_token) {
  phase_ = Phase::Listing;
  page_ = {size, continue_token.empty()};
  // If this page fails, perhaps for its size, the next list keeps to smaller ones.
  if (size > first_page_size) next_page_limit_ = std::max(first_page_size, size / 4);
  // If the pages keep expiring before the last is read, one long stream is the only way through.
  Request request{.limit = expired_lists_ < 2 ? size : 0,
                  .continue_token = continue_token,
                  .timeout = 5min,
                  .silence_timeout = timing_.term + timing_.grace};
  expire_grace();
  if (dropped_at_) request.answer_timeout = request.silence_timeout = request.timeout = timing_.grace;
  socket_.send(std::move(request));
}

void WatchActor::end_page(const PageEnded& page) {
  expire_grace();
  next_page_limit_ = page_limit_;
  if (!page.continue_token.empty()) {
    request_page(std::min(4 * page_.size, page_limit_), page.continue_token);
  } else if (page.version.empty()) {
    on(Failed{Failed::Kind::Malformed, "the list has no resourceVersion"});
  } else {
    end_list(page.version);
  }
}

void WatchActor::end_list(const std::string& version) {
  listener_.list_ends();
  check_for_rewind(version);
  advance_to(version);
  listed_at_ = now_;
  dropped_at_.reset();
  if (std::exchange(narrow_role_, false)) socket_.info("allowed to list now");
  behind_ = false;
  absent_ = false;
  expired_lists_ = 0;
  next_page_limit_ = largest_page_size;
  request_watch();
}

// After a dropped watch the view stays live, but only for as long as the grace.
void WatchActor::expire_grace() {
  if (dropped_at_ && now_ - *dropped_at_ > timing_.grace)
    report_stale("listing again after a watch was dropped", Log::Quiet);
}

void WatchActor::request_watch() {
  phase_ = Phase::Watching;
  // An open watch proves little after trouble: a backlog or a 410 may follow. A short one that ends well does.
  const std::chrono::seconds term = behind_ ? 1s : term_.next(random_);
  stream_ = {.term = term, .due = now_ + term - 250ms};
  socket_.send({.kind = Request::Kind::Watch,
                .version = version_,
                .term = term,
                .answer_timeout = 4 * timing_.grace,
                .silence_timeout = term + timing_.grace});
}

// True if a load balancer may have dropped the watch for being idle. The view then stays live if a list comes soon.
bool WatchActor::tolerates_drop() {
  if (!stream_.opened || now_ >= stream_.due) return false;
  const Duration age = now_ - *stream_.opened;
  const Duration silence = now_ - stream_.last_heard;
  term_.note_dropped(age, silence);
  if (age >= shortest_connection_limit) failures_ = 0;
  if (silence < shortest_connection_limit || behind_) return false;
  version_.clear();
  dropped_at_ = now_;
  return true;
}

// Goes on at once after a watch whose end calls for no backoff.
void WatchActor::renew_watch() {
  failures_ = 0;
  if (incomplete_ && listed_at_ && now_ - *listed_at_ >= timing_.repair) version_.clear();
  list_or_watch();
}

void WatchActor::advance_to(const std::string& version) {
  stream_.last_heard = now_;
  if (version.empty()) return;
  version_ = version;
  reached_ = parse_integer(version).value_or(0);
}

// A list of the latest state is never older than anything seen before it, unless etcd was restored.
void WatchActor::check_for_rewind(const std::string& latest) {
  checked_at_ = now_;
  if (parse_integer(latest).value_or(reached_) < reached_) socket_.report_rewind();
}

void WatchActor::handle_error_status(const Refused& refusal) {
  const int code = refusal.code;
  missing_since_.reset();
  // The usual end of an outage, and proof that the server is back.
  if (code == 410 && behind_ && !version_.empty()) failures_ = 0;
  if (code == 410 && version_.empty()) ++expired_lists_;
  const bool resumable = code == 401 || code == 429;
  if (!resumable) version_.clear();
  // Such as a broken conversion webhook. While one source is loading, the core waits with all the others.
  constexpr int most_failures_while_loading = 12;
  if (!caught_up_once_ && !resumable && failures_ >= most_failures_while_loading) {
    report({SourceState::Unavailable, refusal.detail});
  } else {
    report_stale(refusal.detail, code == 410 ? Log::Quiet : Log::Warn, code == 401);
  }
  back_off();
}

void WatchActor::handle_not_served(const std::string& detail) {
  if (has_vanished()) {
    if (const std::string_view loss = listener_.loss_if_forbidden(); !absent_ && !loss.empty())
      socket_.info(fmt::format("this kind is not served; until it is, {}", loss));
    list_nothing();
    failures_ = 0;
    wait(timing_.recheck);
  } else {
    report_stale(detail, Log::Warn);
    back_off();
  }
}

void WatchActor::handle_forbidden(const std::string& detail) {
  denial_ =
      listener_.reports_refusal() ? detail : fmt::format("{}; allow list and watch on {}", detail, socket_.resource());
  if (listener_.sole_object().empty()) {
    go_without();
    return;
  }
  phase_ = Phase::Polling;
  socket_.send({.kind = Request::Kind::Get, .timeout = 2 * timing_.grace});
}

// The kind is forbidden and cannot be polled. It is empty if it is optional, and otherwise unavailable.
void WatchActor::go_without() {
  const std::string_view loss = listener_.loss_if_forbidden();
  if (!loss.empty() && std::exchange(version_, {}).empty() && has_vanished()) {
    warn_of_narrow_role(std::string(loss));
    list_nothing();
  } else {
    fall_behind();
    report({SourceState::Unavailable, denial_, true}, listener_.reports_refusal() ? Log::Quiet : Log::Warn);
  }
  // A server that has just started forbids everything until it has read the roles.
  if (failures_ >= 30 && (absent_ || listener_.reports_refusal())) {
    wait(timing_.recheck);
  } else {
    back_off();
  }
}

void WatchActor::end_poll() {
  version_.clear();
  listener_.list_ends();
  report_caught_up();
  warn_of_narrow_role("it is read every " + format_duration(timing_.poll) + " instead");
  wait(timing_.poll);
}

void WatchActor::warn_of_narrow_role(const std::string& effect) {
  if (std::exchange(narrow_role_, true)) return;
  socket_.warn("not allowed to watch this kind; going on", {{"effect", effect}, {"error", denial_}});
}

// Call it for each list that is refused.
bool WatchActor::has_vanished() {
  const Time since = missing_since_.value_or(now_);
  missing_since_ = since;
  return absent_ || !listed_at_ || now_ - since >= timing_.vanishing;
}

void WatchActor::list_nothing() {
  if (!std::exchange(absent_, true)) {
    listener_.list_begins();
    listener_.list_ends();
  }
  incomplete_ = false;
  caught_up_once_ = true;
  report({SourceState::Live});
}

void WatchActor::fall_behind() {
  behind_ = true;
  absent_ = false;
  dropped_at_.reset();
}

void WatchActor::report_stale(const std::string& detail, Log log, bool unauthorized) {
  fall_behind();
  report({caught_up_once_ ? SourceState::Stale : SourceState::Loading, detail, unauthorized}, log);
}

void WatchActor::report_caught_up() {
  caught_up_once_ = true;
  missing_since_.reset();
  if (incomplete_) {
    report({SourceState::Unavailable, "an object is too large or cannot be understood, and is missing from the view"});
  } else {
    report({SourceState::Live});
  }
}

void WatchActor::report(const Health& health, Log log) {
  const std::pair news(health.state, health.forbidden);
  const bool changed = std::exchange(reported_, news) != news;
  if (health.state == SourceState::Live) {
    if (std::exchange(warned_, false) && !narrow_role_) socket_.info("watching again");
  } else if (log == Log::Warn && (!std::exchange(warned_, true) || changed)) {
    socket_.warn("cannot keep a full view; will keep trying", {{"error", health.detail}});
  }
  if (changed) survive(socket_.resource(), [&] { listener_.state_changed(health); });
}

void WatchActor::back_off() {
  const Duration longest = timing_.backoff.delay(failures_);
  failures_ = std::min(failures_ + 1, 1000);
  wait(draw_between(random_, longest / 2, longest));
}

void WatchActor::wait(Duration delay) {
  phase_ = Phase::Waiting;
  socket_.set_timer(std::max(delay, std::exchange(retry_after_, {})));
}

}  // namespace nodetide::watch
