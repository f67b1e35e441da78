#pragma once

#include <functional>

#include "tools/nodetide/server/access.hpp"
#include "tools/nodetide/server/gauges.hpp"

namespace nodetide::server {

// The route handlers of a single process, an agent or a hub.
struct Handlers {
  std::function<Response()> health;
  // If empty, `health` answers for it.
  std::function<Response()> readiness;
  std::function<Families()> metrics;
  std::function<Response(const Request&)> api;
};

// Routes each request, and keeps the page and the API from those who may not see them. Throws InputError if the token
// file cannot be used.
Listener::Responder front_door(const std::string& token_file, Handlers handlers);

}  // namespace nodetide::server
