#pragma once

#include <functional>
#include <map>
#include <string>

#include "tools/nodetide/server/listener.hpp"

namespace nodetide::server {

// A GET or a HEAD, with its path and query decoded.
struct Request {
  std::string path;
  std::map<std::string, std::string> query;
  std::string peer;
  std::string host;
  std::string authorization;
  // The headers show that a proxy forwarded the request.
  bool forwarded = false;

  // Empty if it is not given.
  [[nodiscard]] std::string parameter(const std::string& name) const {
    const auto found = query.find(name);
    return found == query.end() ? "" : found->second;
  }
};

struct Response {
  int status = 200;
  std::string type = "text/plain; charset=utf-8";
  std::string body;
};

// Reads and writes HTTP/1.1 for the handler, and refuses every method that could change something.
Listener::Responder speak_http(std::function<Response(const Request&)> handle);

}  // namespace nodetide::server
