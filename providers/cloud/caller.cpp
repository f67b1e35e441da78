#include "providers/cloud/caller.hpp"

#include <curl/curl.h>

#include <set>

#include "messages/model/printable.hpp"
#include "support/text/document.hpp"

namespace nodetide::cloud {
namespace {

constexpr std::size_t longest_message = 600;

void note_date(Line& line, const http::Reply& reply) {
  const std::time_t date = curl_getdate(std::string(reply.header("date")).c_str(), nullptr);
  constexpr std::time_t far_future = std::time_t{1} << 33U;
  if (date <= 0 || date > far_future) return;
  const Duration skew = Time(std::chrono::seconds(date)) - line.clock.now();
  // The header counts whole seconds, so it cannot improve on a clock that is about right.
  line.skew = std::chrono::abs(skew) < 2s ? Duration{} : skew;
}

}  // namespace

ApiError::ApiError(CallFailure failure, const http::Reply& reply, std::string code, const std::string& message)
    : CallError(failure, printable(message.substr(0, longest_message))),
      status_(reply.status),
      code_(std::move(code)),
      retry_after_(reply.retry_after()) {}

std::optional<Duration> retry_after(const std::exception& error) {
  const auto* answer = dynamic_cast<const ApiError*>(&error);
  return answer != nullptr ? answer->retry_after() : std::nullopt;
}

http::Reply Caller::send(http::Request request, const http::Route& route) const {
  request.stop = stop_;
  request.timeout = timeout_;
  request.limit_bytes = std::min(request.limit_bytes, largest_document_bytes);
  request.before_send = call_guard_.check;
  http::Reply reply = line_->client.send(route, request);
  note_date(*line_, reply);
  return reply;
}

Caller Caller::unbound() const {
  Caller other = *this;
  other.call_guard_ = {.lane = call_guard_.lane};
  return other;
}

Caller Caller::within(Duration timeout) const {
  Caller other = *this;
  other.timeout_ = timeout;
  return other;
}

void Caller::pause(Duration duration) const {
  if (!pause_for(duration, stop_)) throw CallError(CallFailure::Uncertain, "the call was cancelled");
}

void each_page(const std::function<std::string(const std::string& token)>& fetch) {
  std::set<std::string> seen;
  for (std::string token = fetch(""); !token.empty(); token = fetch(token)) {
    if (!seen.insert(token).second || seen.size() >= most_pages) {
      throw CallError(CallFailure::Uncertain, "the pages of a list do not end");
    }
  }
}

}  // namespace nodetide::cloud
