#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "messages/model/time.hpp"
#include "test/support/loopback/certificates.hpp"

namespace nodetide::test {

struct Received {
  std::string method;
  // As it was sent, query included.
  std::string target;
  std::string path;
  std::map<std::string, std::string> query;
  // The values of a repeated header are joined by commas.
  std::map<std::string, std::string> headers;
  std::string body;
  // Tells connections apart.
  int client_port = 0;
  // From TLS: the common name of the client's certificate, and the name that it asked for.
  std::string client_name;
  std::string server_name;

  // Empty if there is none.
  [[nodiscard]] std::string header(const std::string& name) const;
  [[nodiscard]] std::string parameter(const std::string& name) const;
};

struct Answer {
  int status = 200;
  std::string body;
  std::map<std::string, std::string> headers;
  // Before anything is sent.
  Duration delay{};
  // Sends the body in chunks of this size; zero for all at once.
  std::size_t chunk_bytes = 0;
  // Between the body and its end. The server's destruction cuts this and the delay short.
  Duration linger{};
  // Closes the connection where the body should end.
  bool cut = false;
};

inline constexpr Duration for_ever = 1h;

struct ServerTls {
  Identity identity;
  // If set, clients must show a certificate from this authority.
  std::string client_authority;
};

// An HTTP server on a free loopback port. Handlers run side by side.
class Server {
 public:
  using Handler = std::function<Answer(const Received&)>;

  // With `port`, it takes the place of an earlier server.
  explicit Server(Handler handler, const std::optional<ServerTls>& tls = {}, int port = 0);
  ~Server();

  [[nodiscard]] int port() const;
  [[nodiscard]] std::string url() const;
  [[nodiscard]] std::vector<Received> received() const;
  // False if that many requests do not come in time.
  [[nodiscard]] bool await(std::size_t count) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Gives these answers in turn, and the last one from then on.
Server::Handler in_turn(std::vector<Answer> answers);

}  // namespace nodetide::test
