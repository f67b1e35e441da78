#include "tools/nodetide/server/protocol.hpp"

#include <httplib.h>

#include "support/survive.hpp"

namespace nodetide::server {
namespace {

constexpr const char* content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

// A request that has wholly arrived, and room for its answer.
class Exchange final : public httplib::Stream {
 public:
  Exchange(std::string_view input, const std::string& peer) : input_(input), peer_(peer) {}

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  ssize_t read(char* into, size_t size) override {
    const std::size_t count = input_.copy(into, size);
    input_.remove_prefix(count);
    return static_cast<ssize_t>(count);
  }
  ssize_t write(const char* from, size_t size) override {
    output.append(from, size);
    return static_cast<ssize_t>(size);
  }
  void get_remote_ip_and_port(std::string& ip, int&) const override { ip = peer_; }
  void get_local_ip_and_port(std::string&, int&) const override {}
  socket_t socket() const override { return INVALID_SOCKET; }

  std::string output;

 private:
  std::string_view input_;
  const std::string& peer_;
};

Request request_from(const httplib::Request& raw) {
  return {.path = raw.path,
          .query = {raw.params.begin(), raw.params.end()},
          .peer = raw.remote_addr,
          .host = raw.get_header_value("Host"),
          .authorization = raw.get_header_value("Authorization"),
          .forwarded = raw.has_header("Forwarded") || raw.has_header("X-Forwarded-For")};
}

// The library without its sockets, which would give each slow client a thread.
class Codec final : public httplib::Server {
 public:
  explicit Codec(std::function<server::Response(const server::Request&)> handle) : handle_(std::move(handle)) {
    set_default_headers({{"Content-Security-Policy", content_policy},
                         {"X-Content-Type-Options", "nosniff"},
                         {"Referrer-Policy", "no-referrer"},
                         {"Cache-Control", "no-store"}});
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      fill(request, response);
      return HandlerResponse::Handled;
    });
  }

  std::string respond(std::string_view head, const std::string& peer) {
    Exchange exchange(head, peer);
    bool closed = false;
    process_request(exchange, true, closed, [](httplib::Request& request) {
      // Ranges or compression would let a short request cost much time or memory.
      request.ranges.clear();
      request.headers.erase("Accept-Encoding");
    });
    return std::move(exchange.output);
  }

 private:
  void fill(const httplib::Request& request, httplib::Response& out) const {
    server::Response response{.status = 500, .body = "an internal error; the log has the cause\n"};
    if (request.method == "GET" || request.method == "HEAD") {
      survive("HTTP handler", [&] { response = handle_(request_from(request)); });
    } else {
      response = {.status = 405, .body = "this server is read-only\n"};
      out.set_header("Allow", "GET, HEAD");
    }
    if (response.status == 401) out.set_header("WWW-Authenticate", "Bearer");
    out.status = response.status;
    out.set_content(response.body, response.type);
  }

  std::function<server::Response(const server::Request&)> handle_;
};

}  // namespace

Listener::Responder speak_http(std::function<Response(const Request&)> handle) {
  return [codec = std::make_shared<Codec>(std::move(handle))](std::string_view head, const std::string& peer) {
    return codec->respond(head, peer);
  };
}

}  // namespace nodetide::server
