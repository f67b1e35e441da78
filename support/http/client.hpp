#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/call.hpp"
#include "support/http/route.hpp"

namespace nodetide::http {

using Headers = std::vector<std::pair<std::string, std::string>>;

inline constexpr std::size_t largest_reply_bytes = std::size_t{64} << 20U;
// The body of a reply that is not 2xx is cut off here.
inline constexpr std::size_t largest_error_bytes = std::size_t{64} << 10U;

// An exception from any of the callbacks ends the call and passes through `send`.
struct Request {
  std::string method = "GET";
  std::string url;
  Headers headers;
  std::string body;

  // For the whole call.
  std::optional<Duration> timeout = 35s;
  // For the reply to begin, and between two of its bytes. Time spent in callbacks does not count as silence.
  std::optional<Duration> answer_timeout;
  std::optional<Duration> silence_timeout;
  // For a body that is not streamed.
  std::size_t limit_bytes = largest_reply_bytes;
  std::stop_token stop;

  // Runs once the connection is ready, as the last thing before the request leaves.
  std::function<void()> before_send;
  // Runs when the headers of a 2xx reply are in.
  std::function<void()> on_open;
  // If set, it receives the body of a 2xx reply piece by piece, and `Reply::body` stays empty.
  std::function<void(std::string_view)> on_body;
};

struct Reply {
  int status = 0;
  // Names are in lower case.
  Headers headers;
  std::string body;

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
  // Empty if there is none.
  [[nodiscard]] std::string_view header(std::string_view name) const;
  [[nodiscard]] std::optional<Duration> retry_after() const;
  // What a status other than 2xx says about the request.
  [[nodiscard]] CallFailure failure() const;
};

// Blocking HTTP/1.1. Safe from any thread: each call has a connection to itself, and keeps it open for a later one.
class Client {
 public:
  Client();
  ~Client();

  // Returns whatever the server answers; redirects are not followed. With no whole answer it throws CallError:
  // Unreachable if the request never left, else Uncertain. Only a GET is ever sent twice.
  Reply send(const Route& route, const Request& request);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nodetide::http
