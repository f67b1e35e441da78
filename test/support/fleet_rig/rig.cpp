#include "test/support/fleet_rig/rig.hpp"

#include <fmt/core.h>

#include <array>

namespace nodetide::test {
namespace {

std::vector<std::string> followed_by(std::vector<std::string> words, std::string last) {
  words.push_back(std::move(last));
  return words;
}

}  // namespace

NatsServer::NatsServer(const std::string& configuration, std::vector<std::string> environment)
    : environment_(followed_by(std::move(environment), "NATS_STORE=" + folder_.path("store"))) {
  write_text(folder_.path("nats.conf"), configuration);
  start();
}

void NatsServer::start() {
  const std::vector<std::string> arguments{
      "-a", "127.0.0.1", "-p", std::to_string(port_), "-c", folder_.path("nats.conf")};
  Process& process = process_.emplace(find_program("nats-server").value_or("nats-server"), arguments,
                                      folder_.path(fmt::format("{}.log", ++starts_)), environment_);
  const bool settled =
      eventually([&] { return process.exit_code() || log().find("Server is ready") != std::string::npos; });
  if (!settled || process.exit_code()) throw std::runtime_error("nats-server did not start:\n" + log());
}

std::list<NatsServer> start_nats_cluster(const std::string& configuration) {
  const std::array<int, 3> ports{free_port(), free_port(), free_port()};
  std::string routes;
  for (const int port : ports) routes += fmt::format("\"nats://127.0.0.1:{}\"\n", port);
  std::list<NatsServer> servers;
  for (const int port : ports) {
    servers.emplace_back(
        configuration +
        fmt::format("\nserver_name: n{0}\ncluster {{\nname: three\nlisten: \"127.0.0.1:{0}\"\nroutes: [\n{1}]\n}}",
                    port, routes));
  }
  return servers;
}

std::string nodetide_program() { return NODETIDE_PROGRAM; }

Nodetide::Nodetide(std::vector<std::string> arguments)
    : process_(nodetide_program(), followed_by(std::move(arguments), "--address=" + address()), folder_.path("log")) {}

int Nodetide::count(std::string_view logged) const {
  const std::string log = process_.output();
  int found = 0;
  for (std::size_t at = log.find(logged); at != std::string::npos; at = log.find(logged, at + 1)) ++found;
  return found;
}

}  // namespace nodetide::test
