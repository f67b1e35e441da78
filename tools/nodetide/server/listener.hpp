#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "tools/nodetide/flags/options.hpp"

namespace nodetide::server {

inline constexpr std::size_t largest_request_bytes = std::size_t{16} << 10U;
// With more than this, the oldest is closed.
inline constexpr std::size_t most_connections = 128;

// Takes one request from each connection and answers it. A client that is slow to write or read holds a buffer but
// never the thread, so it delays nobody.
class Listener {
 public:
  // From a request's line and headers, and the peer's numeric address, to the bytes of the answer.
  using Responder = std::function<std::string(std::string_view head, const std::string& peer)>;

  // Throws std::runtime_error if the address cannot be bound.
  Listener(const ListenAddress& address, Responder respond);
  ~Listener();

  [[nodiscard]] int port() const;

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace nodetide::server
