#include "tools/nodetide/server/listener.hpp"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <list>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "support/clock.hpp"
#include "support/survive.hpp"

namespace nodetide::server {

// For a request to arrive and its answer to be read.
constexpr Duration connection_lifetime = 30s;
constexpr std::string_view too_large =
    "HTTP/1.1 431 Request Header Fields Too Large\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* address() { return reinterpret_cast<sockaddr*>(&storage); }
  std::pair<std::string, std::string> host_and_port() {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    getnameinfo(address(), size, host.data(), host.size(), port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
    return {host.data(), port.data()};
  }
};

namespace {

std::runtime_error cannot_listen(const ListenAddress& address, std::string_view why) {
  const bool bracketed = address.host.find(':') != std::string::npos;
  return std::runtime_error(fmt::format("cannot serve HTTP on {}:{}: {}; choose another --address",
                                        bracketed ? "[" + address.host + "]" : address.host, address.port, why));
}

Descriptor listen_on(const ListenAddress& address) {
  const addrinfo hints{.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const char* host = address.host.empty() ? nullptr : address.host.c_str();
  if (const int failure = getaddrinfo(host, std::to_string(address.port).c_str(), &hints, &found); failure != 0)
    throw cannot_listen(address, gai_strerror(failure));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);

  std::vector<const addrinfo*> choices;
  for (const addrinfo* choice = found; choice != nullptr; choice = choice->ai_next) choices.push_back(choice);
  // The IPv6 wildcard serves IPv4 too.
  const int preferred = host == nullptr ? AF_INET6 : AF_INET;
  std::ranges::partition(choices, [&](const addrinfo* choice) { return choice->ai_family == preferred; });
  int error = 0;
  for (const addrinfo* choice : choices) {
    Descriptor door(socket(choice->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const int on = 1;
    const int off = 0;
    setsockopt(door.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (choice->ai_family == AF_INET6) setsockopt(door.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (bind(door.get(), choice->ai_addr, choice->ai_addrlen) == 0 && listen(door.get(), SOMAXCONN) == 0) return door;
    error = errno;
    if (error == EADDRINUSE) break;
  }
  throw cannot_listen(address, std::generic_category().message(error));
}

bool should_retry() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

class Connection {
 public:
  Connection(Descriptor socket, std::string peer) : socket_(std::move(socket)), peer_(std::move(peer)) {}

  [[nodiscard]] Duration deadline() const { return deadline_; }
  [[nodiscard]] pollfd interest() const {
    return {.fd = socket_.get(), .events = static_cast<short>(output_.empty() ? POLLIN : POLLOUT)};
  }

  // False once it is finished.
  bool advance(const Listener::Responder& respond) {
    if (output_.empty() && !receive(respond)) return false;
    return output_.empty() || transmit();
  }

 private:
  bool receive(const Listener::Responder& respond) {
    std::array<char, 4096> buffer{};
    const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (count <= 0) return count < 0 && should_retry();
    received_ += static_cast<std::size_t>(count);
    // Closing with bytes unread would reset the connection, and could cost the client its answer.
    if (answered_) return received_ < 64 * largest_request_bytes;
    input_.append(buffer.data(), static_cast<std::size_t>(count));
    const std::size_t end = std::min(input_.find("\r\n\r\n"), input_.find("\n\n"));
    if (end == std::string::npos && input_.size() <= largest_request_bytes) return true;
    output_ = end > largest_request_bytes ? std::string(too_large) : respond(input_, peer_);
    answered_ = true;
    return !output_.empty();
  }

  bool transmit() {
    const std::string_view rest = std::string_view(output_).substr(sent_);
    const ssize_t count = send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0) return should_retry();
    sent_ += static_cast<std::size_t>(count);
    if (sent_ < output_.size()) return true;
    std::string().swap(output_);
    return shutdown(socket_.get(), SHUT_WR) == 0;
  }

  Descriptor socket_;
  std::string peer_;
  Duration deadline_ = uptime() + connection_lifetime;
  std::string input_;
  std::string output_;
  std::size_t received_ = 0;
  std::size_t sent_ = 0;
  bool answered_ = false;
};

class Listener::Loop {
 public:
  Loop(const ListenAddress& address, Responder respond) : door_(listen_on(address)), respond_(std::move(respond)) {
    if (bell_.get() < 0) throw std::system_error(errno, std::generic_category(), "cannot start the HTTP server");
    thread_ = std::jthread([this](const std::stop_token& stop) {
      const std::stop_callback ring(stop, [this] { eventfd_write(bell_.get(), 1); });
      while (!stop.stop_requested()) survive("HTTP server", [&] { turn(stop); });
    });
  }

  [[nodiscard]] int port() const {
    Endpoint own;
    getsockname(door_.get(), own.address(), &own.size);
    return std::stoi(own.host_and_port().second);
  }

 private:
  void turn(const std::stop_token& stop) {
    std::vector<pollfd> watched{{.fd = door_.get(), .events = POLLIN}, {.fd = bell_.get(), .events = POLLIN}};
    for (const Connection& connection : connections_) watched.push_back(connection.interest());
    poll(watched.data(), watched.size(), milliseconds_to_wait());

    auto event = watched.begin() + 2;
    for (auto connection = connections_.begin(); connection != connections_.end(); ++event) {
      bool open = false;
      survive("HTTP request", [&] {
        open = uptime() < connection->deadline() && (event->revents == 0 || connection->advance(respond_));
      });
      connection = open ? std::next(connection) : connections_.erase(connection);
    }
    if (watched.front().revents != 0) admit(stop);
  }

  [[nodiscard]] int milliseconds_to_wait() const {
    if (connections_.empty()) return -1;
    const Duration left = std::max(connections_.front().deadline() - uptime(), Duration{});
    return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count());
  }

  // Accepts one per iteration, so that a new connection is polled many times before it can be dropped as the oldest.
  void admit(const std::stop_token& stop) {
    Endpoint peer;
    Descriptor socket(accept4(door_.get(), peer.address(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket.get() < 0) {
      // Out of descriptors or memory: the listening socket stays readable, and the loop would spin.
      if (!should_retry() && errno != ECONNABORTED) pause_for(100ms, stop);
      return;
    }
    if (connections_.size() == most_connections) connections_.pop_front();
    connections_.emplace_back(std::move(socket), peer.host_and_port().first);
  }

  Descriptor door_;
  Descriptor bell_{eventfd(0, EFD_CLOEXEC)};
  Responder respond_;
  // Oldest first.
  std::list<Connection> connections_;
  std::jthread thread_;
};

Listener::Listener(const ListenAddress& address, Responder respond)
    : loop_(std::make_unique<Loop>(address, std::move(respond))) {}

Listener::~Listener() = default;

int Listener::port() const { return loop_->port(); }

}  // namespace nodetide::server
