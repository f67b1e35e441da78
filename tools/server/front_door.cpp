#include "tools/server/front_door.hpp"

#include <prometheus/text_serializer.h>

#include "tools/server/api.hpp"
#include "tools/server/page.hpp"

namespace nodetide::server {
namespace {

Response route(const Request& request, Access& access, const Rooms& rooms) {
  if (request.path == "/health-check") return rooms.health();
  if (request.path == "/ready-check") return rooms.readiness ? rooms.readiness() : rooms.health();
  if (request.path == "/metrics") {
    return {.type = "text/plain; version=0.0.4; charset=utf-8",
            .body = prometheus::TextSerializer().Serialize(rooms.metrics())};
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
  return rooms.api(request);
}

}  // namespace

Listener::Responder front_door(const std::string& token_file, Rooms rooms) {
  return speak_http([access = std::make_shared<Access>(token_file), rooms = std::move(rooms)](const Request& request) {
    return route(request, *access, rooms);
  });
}

}  // namespace nodetide::server
