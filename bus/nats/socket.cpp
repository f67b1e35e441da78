#include "bus/nats/socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "bus/nats/options.hpp"
#include "support/clock.hpp"

namespace nodetide::nats {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
constexpr std::size_t longest_line_bytes = std::size_t{64} << 10U;

[[noreturn]] void fail_with(int error) { throw SocketError(std::generic_category().message(error)); }

void wait_for(int descriptor, short event, Duration deadline) {
  for (pollfd watched{descriptor, event, 0}; watched.revents == 0;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - uptime());
    if (left <= 0ms) throw SocketError("no answer in time");
    if (poll(&watched, 1, static_cast<int>(left.count())) < 0 && errno != EINTR) fail_with(errno);
  }
}

}  // namespace

std::vector<Endpoint> resolve(const std::string& host, const std::string& port) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port.c_str(), &hints, &first); error != 0) {
    throw SocketError(gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(first, freeaddrinfo);
  std::vector<Endpoint> endpoints;
  for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
    std::array<char, NI_MAXHOST> digits{};
    getnameinfo(found->ai_addr, found->ai_addrlen, digits.data(), digits.size(), nullptr, 0, NI_NUMERICHOST);
    Endpoint& endpoint = endpoints.emplace_back(Endpoint{{}, found->ai_addrlen, names_loopback(digits.data())});
    std::memcpy(&endpoint.address, found->ai_addr, found->ai_addrlen);
  }
  return endpoints;
}

Socket::Socket(int descriptor) : descriptor_(descriptor), bio_(nullptr, BIO_free_all) {
  if (descriptor < 0) fail_with(errno);
  bio_.reset(BIO_new_socket(descriptor, BIO_CLOSE));
  if (!bio_) {
    close(descriptor);
    fail_with(ENOMEM);
  }
  const int on = 1;
  setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Socket Socket::dial(const Endpoint& endpoint, Duration deadline) {
  Socket made(socket(endpoint.address.ss_family, SOCK_STREAM | socket_flags, 0));
  // What could not be sent before the connection was given up must not arrive late.
  const linger discard{1, 0};
  setsockopt(made.descriptor_, SOL_SOCKET, SO_LINGER, &discard, sizeof discard);
  const auto* address = reinterpret_cast<const sockaddr*>(&endpoint.address);
  if (connect(made.descriptor_, address, endpoint.size) != 0 && errno != EINPROGRESS) fail_with(errno);
  wait_for(made.descriptor_, POLLOUT, deadline);
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(made.descriptor_, SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) fail_with(error);
  return made;
}

Socket Socket::listen() {
  Socket made(socket(AF_INET, SOCK_STREAM | socket_flags, 0));
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (bind(made.descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) fail_with(errno);
  if (::listen(made.descriptor_, 1) != 0) fail_with(errno);
  return made;
}

int Socket::port() const {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  if (getsockname(descriptor_, reinterpret_cast<sockaddr*>(&address), &size) != 0) fail_with(errno);
  return ntohs(address.sin_port);
}

Socket Socket::accept(Duration deadline) const {
  wait_for(descriptor_, POLLIN, deadline);
  return Socket(accept4(descriptor_, nullptr, nullptr, socket_flags));
}

void Socket::shake_hands(BIO* filter, Duration deadline) {
  BIO* below = bio_.release();
  bio_.reset(BIO_push(filter, below));
  ERR_clear_error();
  while (moved(static_cast<int>(BIO_do_handshake(filter))) == 0) wait_for(descriptor_, awaited(), deadline);
}

std::size_t Socket::read_some(std::span<char> buffer) {
  return moved(BIO_read(bio_.get(), buffer.data(), static_cast<int>(buffer.size())));
}

std::size_t Socket::write_some(std::string_view bytes) {
  return moved(BIO_write(bio_.get(), bytes.data(), static_cast<int>(bytes.size())));
}

short Socket::awaited() const { return BIO_should_write(bio_.get()) != 0 ? POLLOUT : POLLIN; }

std::size_t Socket::moved(int result) const {
  if (result > 0) return static_cast<std::size_t>(result);
  if (BIO_should_retry(bio_.get()) != 0) return 0;
  const std::string error = take_openssl_error();
  throw SocketError(error.empty() ? "the connection was closed" : error);
}

std::string Socket::read_line(Duration deadline) {
  std::string line;
  while (!line.ends_with('\n')) {
    if (line.size() >= longest_line_bytes) throw SocketError("its first line has no end");
    char next = 0;
    while (read_some({&next, 1}) == 0) wait_for(descriptor_, awaited(), deadline);
    line += next;
  }
  return line;
}

void Socket::write(std::string_view bytes, Duration deadline) {
  while (!bytes.empty()) {
    const std::size_t written = write_some(bytes);
    if (written == 0) wait_for(descriptor_, awaited(), deadline);
    bytes.remove_prefix(written);
  }
}

std::string take_openssl_error() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (code == 0) return "";
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "OpenSSL failed";
}

}  // namespace nodetide::nats
