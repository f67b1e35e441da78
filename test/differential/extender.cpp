#include "test/differential/extender.hpp"

#include <httplib.h>

#include <chrono>
#include <thread>

#include "messages/codec/json.hpp"

namespace nodetide::test {

struct NamingExtender::Server {
  httplib::Server http;
  int port = 0;
  std::thread thread;
};

NamingExtender::NamingExtender() : server_(std::make_unique<Server>()) {
  server_->http.set_tcp_nodelay(true);
  server_->http.Post("/filter", [](const httplib::Request& request, httplib::Response& response) {
    const Json asked = parse_json(request.body);
    Json failed = Json::object();
    for (const std::string name : asked.at("NodeNames")) failed[name] = std::string(accepted_prefix) + name;
    response.set_content(dump_json({{"NodeNames", Json::array()}, {"FailedNodes", failed}}), "application/json");
  });
  server_->port = server_->http.bind_to_any_port("127.0.0.1");
  if (server_->port < 0) throw std::runtime_error("the extender cannot listen on loopback");
  server_->thread = std::thread([this] { server_->http.listen_after_bind(); });
  // A stop that came sooner would be lost.
  while (!server_->http.is_running()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

NamingExtender::~NamingExtender() {
  server_->http.stop();
  server_->thread.join();
}

std::string NamingExtender::url() const { return "http://127.0.0.1:" + std::to_string(server_->port); }

}  // namespace nodetide::test
