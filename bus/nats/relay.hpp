#pragma once

#include <optional>
#include <string>
#include <thread>

#include "bus/nats/dialler.hpp"

namespace nodetide::nats {

// Carries bytes between libnats, which connects to it on loopback, and a server that is already dialled.
//
// libnats 3.4 reads and writes a TLS connection from two threads without a lock, waits for a handshake without limit,
// and cannot be handed a socket. So it is never allowed to see TLS; here one thread does all of that.
class Relay {
 public:
  // Throws SocketError.
  explicit Relay(Dialled server);

  [[nodiscard]] const std::string& url() const { return url_; }
  // Any local process can reach the port, so the client's name must contain this secret. The relay strips it.
  [[nodiscard]] const std::string& ticket() const { return ticket_; }

  // Waits for the relay to end, and returns the error that OpenSSL or the system gave for either side.
  std::string finish();

 private:
  void serve(Dialled server, const std::stop_token& stop);

  // Open until libnats has connected, so that no other process can take the port and receive the credentials.
  std::optional<Socket> listener_;
  std::string url_;
  std::string ticket_;
  std::string failure_;
  std::jthread thread_;
};

}  // namespace nodetide::nats
