#include "tools/nodetide/server/front_door.hpp"

#include <prometheus/text_serializer.h>

#include "tools/nodetide/server/api.hpp"
#include "tools/nodetide/server/page.hpp"

namespace nodetide::server {
namespace {

Response route(const Request& request, Access& access, const Handlers& handlers) {
  if (request.path == "/health-check") return handlers.health();
  if (request.path == "/ready-check") return handlers.readiness ? handlers.readiness() : handlers.health();
  if (request.path == "/metrics") {
    return {.type = "text/plain; version=0.0.4; charset=utf-8",
            .body = prometheus::TextSerializer().Serialize(handlers.metrics())};
  }
  const std::optional<Response> file = page_file(request.path);
  if (!file && !request.path.starts_with(api_prefix)) return {.status = 404, .body = "There is no such page.\n"};
  const Admission admission = access.judge(request);
  if (admission == Admission::Closed) {
    return api_error(
        request, 403, "forbidden",
        "This is served only to localhost. Use kubectl port-forward, or start nodetide with --explain-token-file.");
  }
  // The page must load before it can ask for the token.
  if (file) return *file;
  if (admission == Admission::NeedsToken)
    return api_error(request, 401, "token_needed",
                     "The token is missing or wrong. It is the one in the server's --explain-token-file.");
  return handlers.api(request);
}

}  // namespace

Listener::Responder front_door(const std::string& token_file, Handlers handlers) {
  return speak_http([access = std::make_shared<Access>(token_file), handlers = std::move(handlers)](
                        const Request& request) { return route(request, *access, handlers); });
}

}  // namespace nodetide::server
