#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <vector>

#include "bus/nats/options.hpp"
#include "bus/nats/socket.hpp"

namespace nodetide::nats {

// The system's CAs, the CA from --nats-ca, and the client certificate.
class Tls {
 public:
  // Reads the files. Throws InputError.
  explicit Tls(const Options& options);

  // The server's certificate must be for one of the hosts, of which the first was dialled. Throws SocketError.
  void secure(Socket& socket, const std::vector<std::string>& hosts, Duration deadline) const;

 private:
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context_;
};

}  // namespace nodetide::nats
