#include "providers/kubernetes/client.hpp"

#include "providers/kubernetes/session.hpp"
#include "support/http/url.hpp"

namespace nodetide::kubernetes {

std::string path_segment(std::string_view name) {
  // Escaping leaves dots alone, and a proxy on the way might follow these.
  if (name == ".") return "%2E";
  if (name == "..") return "%2E%2E";
  return http::escape(name);
}

Client::Client(const ClientOptions& options) : session_(std::make_unique<Session>(options)) {}
Client::~Client() = default;

std::string Client::call(const Request& request, const CallGuard& call_guard) {
  http::Reply reply = session_->exchange(request, call_guard);
  if (!reply.ok()) throw refusal_of(request, reply);
  return std::move(reply.body);
}

void Client::cancel() { session_->cancel(); }

}  // namespace nodetide::kubernetes
