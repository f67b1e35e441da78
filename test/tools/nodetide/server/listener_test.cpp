#include "tools/nodetide/server/listener.hpp"

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <list>

#include "test/tools/nodetide/server/served.hpp"

namespace nodetide::test {
namespace {

// A client of the test's own server that sends and reads only when it is told to.
class Caller {
 public:
  Caller(int port, std::string_view bytes) {
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(static_cast<std::uint16_t>(port)),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    say(bytes);
  }
  Caller(const Caller&) = delete;
  ~Caller() { close(socket_); }

  void say(std::string_view bytes) const { send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }
  [[nodiscard]] std::string hear() const {
    std::string text;
    std::array<char, 65536> buffer{};
    for (ssize_t count = 0; (count = recv(socket_, buffer.data(), buffer.size(), 0)) > 0;)
      text.append(buffer.data(), static_cast<std::size_t>(count));
    return text;
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

TEST(Listener, SlowWritersAndReadersDelayNobody) {
  const std::string large(std::size_t{32} << 20U, 'x');
  const server::Listener listener({"127.0.0.1", 0}, [&](std::string_view head, const std::string& peer) {
    return head.starts_with("large") ? large : peer;
  });
  std::list<Caller> writers;
  for (std::size_t count = 0; count < 2 * server::most_connections; ++count)
    writers.emplace_back(listener.port(), "GET");
  const Caller reader(listener.port(), "large\r\n\r\n");
  EXPECT_EQ(Caller(listener.port(), "small\r\n\r\n").hear(), "127.0.0.1");
  EXPECT_EQ(reader.hear().size(), large.size());
  EXPECT_EQ(writers.front().hear(), "");
  writers.back().say("\r\n\r\n");
  EXPECT_EQ(writers.back().hear(), "127.0.0.1");
}

TEST(Listener, NamesAnAddressThatIsTaken) {
  const server::Listener first({"127.0.0.1", 0}, {});
  EXPECT_THAT([&] { const server::Listener second({"127.0.0.1", first.port()}, {}); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr(
                  std::to_string(first.port()) + ": Address already in use; choose another --address")));
}

TEST(Listener, AnswersOddRequests) {
  Served served;
  const std::string health = "GET /health-check HTTP/1.1\r\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"GET /health-check HTTP/1.0\r\n\r\n", "200"},
      {"HEAD /metrics HTTP/1.1\r\n\r\n", "200"},
      {health + "Range: bytes=0-0,0-0\r\n\r\n", "200"},
      {"POST /metrics HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n", "405"},
      {"GET /../etc HTTP/1.1\r\n\r\n", "404"},
      {"nonsense\r\n\r\n", "400"},
      {"GET /" + std::string(9000, 'a') + " HTTP/1.1\r\n\r\n", "414"},
      {health + "Cookie: " + std::string(2 * server::largest_request_bytes, 'a'), "431"}};
  for (const auto& [request, status] : cases)
    EXPECT_THAT(Caller(served.server().port(), request).hear(), testing::StartsWith("HTTP/1.1 " + status));
}

}  // namespace
}  // namespace nodetide::test
