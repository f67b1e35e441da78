#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/call.hpp"

namespace nodetide::kubernetes {

// How to reach one API server. With neither a kubeconfig nor a URL, the pod's own service account is used.
struct ClientOptions {
  std::string kubeconfig;
  // --kubernetes, with its query options.
  std::string url;
  // Only if the user gave --kube-client-qps or --kube-client-burst.
  std::optional<double> qps;
  int burst = 10;
  // Refuses to send anything but GET.
  bool read_only = false;
  // The environment variable NODETIDE_SERVICE_ACCOUNT_DIR overrides it.
  std::string service_account_dir = "/var/run/secrets/kubernetes.io/serviceaccount";
};

using Query = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method = "GET";
  // Build it with `path_segment` around every name.
  std::string path;
  Query query;
  std::string body;
  std::string content_type = "application/json";
  // For the whole call, waits and retries included.
  Duration timeout = 35s;
  // Exempt from the rate limit. Only for the Lease and for watches, which are few and must not wait.
  bool unmetered = false;
  // Ends this call as `Client::cancel` would.
  std::stop_token stop;
};

// Escapes a name for use between two slashes of a path.
std::string path_segment(std::string_view name);

class Session;

// One API server. Safe from any thread; a call that hangs holds up no call of another lane.
class Client {
 public:
  // Reads the credentials but contacts nothing. Throws InputError.
  explicit Client(const ClientOptions& options);
  ~Client();

  // The body of a 2xx reply. Throws CallError. A write is sent again only after an answer that proves it was not
  // applied (429 throttling, 401 with a refreshed credential), and `call_guard.check` runs before every attempt.
  std::string call(const Request& request, const CallGuard& call_guard = {});

  // Makes calls in progress, and all later ones, fail promptly.
  void cancel();

 private:
  friend class Watch;
  std::unique_ptr<Session> session_;
};

}  // namespace nodetide::kubernetes
