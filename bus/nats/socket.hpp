#pragma once

#include <openssl/bio.h>
#include <sys/socket.h>

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "messages/model/time.hpp"

namespace nodetide::nats {

// A connection could not be made, or has failed. The text holds no secret.
class SocketError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Endpoint {
  sockaddr_storage address{};
  socklen_t size = 0;
  bool loopback = false;
};

// Throws SocketError.
std::vector<Endpoint> resolve(const std::string& host, const std::string& port);

// A TCP socket that never blocks, perhaps under TLS. One thread uses it at a time. Each deadline is an uptime, and
// every call may throw SocketError.
class Socket {
 public:
  static Socket dial(const Endpoint& endpoint, Duration deadline);
  // On a free port of 127.0.0.1.
  static Socket listen();

  [[nodiscard]] int port() const;
  [[nodiscard]] Socket accept(Duration deadline) const;

  // Takes over a filter, such as TLS, and runs its handshake.
  void shake_hands(BIO* filter, Duration deadline);

  // These two return how many bytes they moved. After a zero, wait for `descriptor` to have the `awaited` event.
  std::size_t read_some(std::span<char> buffer);
  std::size_t write_some(std::string_view bytes);
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] short awaited() const;

  // With its line break. It reads nothing beyond.
  std::string read_line(Duration deadline);
  void write(std::string_view bytes, Duration deadline);

 private:
  explicit Socket(int descriptor);
  [[nodiscard]] std::size_t moved(int result) const;

  int descriptor_;
  std::unique_ptr<BIO, void (*)(BIO*)> bio_;
};

// OpenSSL's message for this thread's first failure since the last call. Empty if there was none.
std::string take_openssl_error();

}  // namespace nodetide::nats
