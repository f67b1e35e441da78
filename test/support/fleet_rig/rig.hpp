#pragma once

#include <list>

#include "bus/nats/options.hpp"
#include "test/support/control_plane/process.hpp"
#include "test/support/control_plane/tooling.hpp"

// Real NATS servers and real hubs on loopback, for tests and benchmarks.
namespace nodetide::test {

class NatsServer {
 public:
  static constexpr const char* with_jetstream = "jetstream { store_dir: $NATS_STORE }\n";

  // Starts it. The variable NATS_STORE names a folder of its own.
  explicit NatsServer(const std::string& configuration = with_jetstream, std::vector<std::string> environment = {});

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] std::string url() const { return "nats://127.0.0.1:" + std::to_string(port_); }
  [[nodiscard]] std::string log() const { return process_ ? process_->output() : ""; }

  void kill() { process_.reset(); }
  // Only while it is not running.
  void wipe() const { std::filesystem::remove_all(folder_.path("store")); }
  // Returns once it listens. Throws if it does not.
  void start();

 private:
  ScratchFolder folder_;
  const int port_ = free_port();
  const std::vector<std::string> environment_;
  int starts_ = 0;
  std::optional<Process> process_;
};

// Three servers that form a cluster, each with this configuration.
std::list<NatsServer> start_nats_cluster(const std::string& configuration = NatsServer::with_jetstream);

std::string nodetide_program();

// Runs nodetide.
class Nodetide {
 public:
  // Adds an --address.
  explicit Nodetide(std::vector<std::string> arguments);

  Process& process() { return process_; }
  [[nodiscard]] int count(std::string_view logged) const;
  [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

 private:
  ScratchFolder folder_;
  const int port_ = free_port();
  Process process_;
};

}  // namespace nodetide::test
