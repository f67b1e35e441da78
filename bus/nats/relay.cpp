#include "bus/nats/relay.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <random>

#include "support/clock.hpp"
#include "support/survive.hpp"

namespace nodetide::nats {
namespace {

constexpr Duration login_timeout = 2s;
// How long the last bytes from libnats, such as a goodbye, may take to reach the server.
constexpr Duration drain_timeout = 500ms;
constexpr int stop_check_ms = 200;

// One direction. It holds one piece at most, so a slow reader holds up the writer.
class Flow {
 public:
  Flow(Socket& from, Socket& to) : from_(from), to_(to) {}

  // False if it must wait for what `awaited` says, or has ended.
  bool advance() {
    try {
      if (held_.empty()) held_ = {buffer_.data(), from_.read_some(buffer_)};
      const std::size_t written = held_.empty() ? 0 : to_.write_some(held_);
      const Socket& blocked = held_.empty() ? from_ : to_;
      awaited = {blocked.descriptor(), blocked.awaited(), 0};
      held_.remove_prefix(written);
      return written > 0;
    } catch (const SocketError& error) {
      ending = error.what();
      return false;
    }
  }

  pollfd awaited{};
  // Empty while it flows.
  std::string ending;

 private:
  Socket& from_;
  Socket& to_;
  std::array<char, std::size_t{16} << 10U> buffer_{};
  std::string_view held_;
};

// Returns why it ended.
std::string carry(Socket& client, Socket& server, const std::stop_token& stop) {
  Flow up(client, server);
  Flow down(server, client);
  for (Duration deadline = Duration::max(); uptime() < deadline;) {
    const bool sent = up.advance();
    // Read even if sending failed, since a server sends its error message before it hangs up.
    const bool received = down.advance();
    if (!down.ending.empty()) {
      while (up.ending.empty() && up.advance()) {
      }
      return down.ending;
    }
    if (!up.ending.empty()) return up.ending;
    if (stop.stop_requested()) deadline = std::min(deadline, uptime() + drain_timeout);
    std::array watched{up.awaited, down.awaited};
    if (!sent && !received) poll(watched.data(), watched.size(), stop_check_ms);
  }
  return "no answer in time";
}

std::string new_ticket() {
  std::random_device entropy;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", entropy(), entropy(), entropy(), entropy());
}

}  // namespace

Relay::Relay(Dialled server) : ticket_(new_ticket()) {
  url_ = fmt::format("nats://127.0.0.1:{}", listener_.emplace(Socket::listen()).port());
  thread_ = std::jthread([this, dialled = std::move(server)](const std::stop_token& stop) mutable {
    survive("NATS", [&] { serve(std::move(dialled), stop); });
  });
}

std::string Relay::finish() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
  return failure_;
}

void Relay::serve(Dialled server, const std::stop_token& stop) {
  if (!listener_) return;
  try {
    const Duration deadline = uptime() + login_timeout;
    Socket client = listener_->accept(deadline);
    client.write(server.info.plain_line, deadline);
    std::string login = client.read_line(deadline);
    const std::size_t place = login.find(ticket_);
    if (place == std::string::npos) throw SocketError("another process connected to the relay on loopback");
    listener_.reset();
    server.socket.write(login.erase(place, ticket_.size()), deadline);
    failure_ = carry(client, server.socket, stop);
  } catch (const SocketError& error) {
    failure_ = error.what();
  }
}

}  // namespace nodetide::nats
