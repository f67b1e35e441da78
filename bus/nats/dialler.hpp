#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bus/nats/options.hpp"
#include "bus/nats/socket.hpp"
#include "bus/nats/tls.hpp"

namespace nodetide::nats {

// What a server says first, before TLS.
struct ServerInfo {
  bool requires_tls = false;
  bool offers_tls = false;
  bool requires_login = false;
  // The servers of its cluster, as "nats://HOST:PORT".
  std::vector<std::string> neighbours;
  // The same line with TLS and the other servers taken out, so that libnats neither starts TLS nor dials them.
  std::string plain_line;
};

// Throws SocketError.
ServerInfo read_server_info(std::string_view line);

// A server that waits for the client's login.
struct Dialled {
  Socket socket;
  ServerInfo info;
};

// Opens connections, each within a time limit and as secure as its address demands.
class Dialler {
 public:
  // Reads the files, and contacts nothing. Throws InputError.
  Dialler(Options options, Servers servers);

  // Takes one of the URL's servers or a neighbour. Throws SocketError.
  [[nodiscard]] Dialled dial(const std::string& address) const;

  // A server beyond loopback needs TLS and a login. These check that before dialling and after the server's first line.
  // Both throw SocketError.
  void admit(const Endpoint& endpoint) const;
  void admit(const Endpoint& endpoint, const ServerInfo& info) const;

 private:
  [[nodiscard]] Dialled open(const Endpoint& endpoint, const std::vector<std::string>& hosts) const;

  Options options_;
  Servers servers_;
  // Set if the flags ask for TLS. A server may demand it even so.
  std::optional<Tls> tls_;
};

}  // namespace nodetide::nats
