#pragma once

#include <atomic>
#include <mutex>
#include <stop_token>

#include "providers/kubernetes/client.hpp"
#include "providers/kubernetes/credentials.hpp"
#include "providers/kubernetes/throttle.hpp"
#include "support/http/client.hpp"

namespace nodetide::kubernetes {

// What a Client and its watches share.
class Session {
 public:
  explicit Session(const ClientOptions& options);

  // The last reply, whatever its status, after any safe retries. A watch is not retried, because it must first report
  // that it is stale. `wire` has the callbacks and deadlines of a stream, which `request.timeout` does not bound once
  // the request is sent. Throws CallError.
  http::Reply exchange(const Request& request, const CallGuard& call_guard, http::Request wire = {});

  void cancel() { cancelled_.request_stop(); }
  [[nodiscard]] std::stop_token cancelled() const { return cancelled_.get_token(); }

  // Is stopped when the server is next found to have gone back to an earlier state, as after an etcd restore.
  [[nodiscard]] std::stop_token history();
  // Reports such a rewind. Only the first report for one `history` token has an effect.
  void note_rewind(const std::stop_token& history);

 private:
  http::Reply send(const Profile& profile, const Request& request, http::Request& wire);

  const bool read_only_;
  Credentials credentials_;
  Throttle throttle_;
  http::Client http_;
  std::stop_source cancelled_;
  std::mutex history_mutex_;
  std::stop_source history_;
  // When an outage was last logged, by `uptime`; zero while there is none.
  std::atomic<Duration> outage_logged_ = Duration::zero();
};

// The error for a reply that is not 2xx, in the server's words.
CallError refusal_of(const Request& request, const http::Reply& reply);

}  // namespace nodetide::kubernetes
