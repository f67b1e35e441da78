#include "providers/simulated/watch_socket.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace nodetide::simulated {
namespace {

// A server may send fewer objects than it is asked for. So few make even a small cluster take several pages.
constexpr std::size_t most_objects_in_a_page = 20;

watch::Refused version_too_old() { return {410, "the resource version is too old"}; }

watch::Failed silence_timed_out() { return {watch::Failed::Kind::Broken, "the connection was silent for too long"}; }

}  // namespace

WatchSocket::WatchSocket(const WatchServer& server, Source source, const watch::ActorFactory& make_actor,
                         ObjectListener& listener)
    : server_(server),
      source_(source),
      listener_(listener),
      actor_(make_actor(*this, listener, Seed(static_cast<std::uint64_t>(source)))) {}

void WatchSocket::send(watch::Request request) {
  abandon();
  last_heard_ = now();
  const watch::Request& sent = request_.emplace(std::move(request));
  if (now() < silent_until_) {
    fall_silent(sent);
  } else if (now() < down_until_) {
    reply(now(), outage_reply(watch::Failed::Kind::Unreachable));
  } else if (sent.kind == watch::Request::Kind::Watch) {
    serve_watch(sent);
  } else if (sent.kind == watch::Request::Kind::Probe) {
    reply(now(), watch::PageEnded{std::to_string(server_.changes.latest())});
  } else {
    serve_page(sent);
  }
}

void WatchSocket::set_timer(Duration delay) {
  abandon();
  request_.reset();
  reply(now() + delay, watch::TimerFired{});
}

void WatchSocket::report_rewind() { throw std::logic_error("the simulated API server never goes back"); }

void WatchSocket::abandon() {
  ++exchange_;
  replies_.clear();
  stream_.reset();
}

void WatchSocket::interrupt(Duration unnoticed, Duration outage, OutageKind kind) {
  if (now() < down_until_) return;
  silent_until_ = now() + unnoticed;
  down_until_ = silent_until_ + outage;
  outage_kind_ = kind;
  if (request_) fall_silent(*request_);
}

void WatchSocket::fall_silent(const watch::Request& request) {
  abandon();
  const Time timeout = request.silence_timeout ? last_heard_ + *request.silence_timeout : Time::max();
  if (timeout < silent_until_) {
    reply(timeout, silence_timed_out());
  } else {
    reply(silent_until_, outage_reply(watch::Failed::Kind::Broken));
  }
}

watch::Message WatchSocket::outage_reply(watch::Failed::Kind failure) const {
  if (outage_kind_ == OutageKind::Throttled) return watch::Refused{429, "too many requests", 1s};
  return watch::Failed{failure, "the watch broke"};
}

void WatchSocket::serve_page(const watch::Request& request) {
  if (request.continue_token.empty()) {
    const Objects::Table& table = server_.objects.all(source_);
    listing_ = {now(), server_.changes.latest()};
    listing_.objects.reserve(table.size());
    for (const auto& [name, entry] : table) listing_.objects.push_back({name, entry.object, entry.revision});
  } else if (server_.changes.is_too_old(listing_.version)) {
    reply(now(), version_too_old());
    return;
  }
  const Time due = listing_.time + server_.faults.lag_of(source_);
  if (request.silence_timeout && due > now() + *request.silence_timeout) {
    reply(now() + *request.silence_timeout, silence_timed_out());
    return;
  }
  const std::size_t count = listing_.objects.size();
  const std::size_t first = request.continue_token.empty() ? 0 : std::stoul(request.continue_token);
  const std::size_t end = request.limit > 0 ? std::min(count, first + most_objects_in_a_page) : count;
  reply(due, watch::Opened{});
  for (std::size_t index = first; index < end; ++index)
    reply(due, watch::Item{handover(std::move(listing_.objects[index]))});
  reply(due, watch::PageEnded{std::to_string(listing_.version), end < count ? std::to_string(end) : ""});
}

void WatchSocket::serve_watch(const watch::Request& request) {
  const ChangeLog& changes = server_.changes;
  const std::uint64_t from = std::stoull(request.version);
  if (changes.is_too_old(from)) {
    reply(now(), version_too_old());
    return;
  }
  reply(now(), watch::Opened{});
  for (std::uint64_t version = from + 1; version <= changes.latest(); ++version) {
    if (changes.at(version).source == source_) send_change(version);
  }
  // The odd nanosecond keeps this task from landing between two others of one instant, where it could change whether
  // the second runs before or after a timer of the core.
  const Duration length = request.term + 1ns;
  stream_ = Stream{.ends = now() + length};
  server_.process.after(length, [this, exchange = exchange_] {
    if (exchange == exchange_) end_stream();
  });
}

void WatchSocket::note_change() {
  if (!stream_) return;
  const std::uint64_t version = server_.changes.latest();
  // The server ends a stream on time even if the process is paused.
  if (now() < stream_->ends) {
    send_change(version);
  } else if (!stream_->cut_off) {
    stream_->cut_off = version - 1;
  }
}

void WatchSocket::send_change(std::uint64_t version) {
  const ChangeLog::Entry& change = server_.changes.at(version);
  reply(change.time + server_.faults.lag_of(source_),
        watch::ObjectEvent{handover(change.served), std::to_string(version)});
}

void WatchSocket::end_stream() {
  const std::optional<std::uint64_t> cut_off = stream_ ? stream_->cut_off : std::nullopt;
  stream_.reset();
  const bool idle = replies_.empty();
  replies_.emplace_back(now(), watch::Bookmark{std::to_string(cut_off.value_or(server_.changes.latest()))});
  replies_.emplace_back(now(), watch::StreamEnded{});
  if (idle) deliver();
}

watch::Handover WatchSocket::handover(ServedObject served) {
  return [this, served = std::move(served)] {
    listener_.take(served);
    return true;
  };
}

void WatchSocket::reply(Time due, watch::Message message) {
  replies_.emplace_back(due, std::move(message));
  if (replies_.size() == 1 && !delivering_) schedule_delivery();
}

void WatchSocket::schedule_delivery() {
  server_.process.after(replies_.front().first - now(), [this, exchange = exchange_] {
    if (exchange == exchange_) deliver();
  });
}

void WatchSocket::deliver() {
  delivering_ = true;
  while (!replies_.empty() && replies_.front().first <= now()) {
    const watch::Message message = std::move(replies_.front().second);
    replies_.pop_front();
    last_heard_ = now();
    actor_->handle(message, now());
  }
  delivering_ = false;
  if (!replies_.empty()) schedule_delivery();
}

}  // namespace nodetide::simulated
