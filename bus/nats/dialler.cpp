#include "bus/nats/dialler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "messages/codec/json.hpp"
#include "messages/model/text.hpp"
#include "support/clock.hpp"

namespace nodetide::nats {
namespace {

// For each of: the TCP connection with the server's first line, and the TLS handshake.
constexpr Duration dial_timeout = 2s;
constexpr std::string_view info_prefix = "INFO ";

}  // namespace

ServerInfo read_server_info(std::string_view line) {
  Json info;
  try {
    if (line.starts_with(info_prefix)) info = parse_json(line.substr(info_prefix.size()));
  } catch (const InputError&) {
    info = nullptr;
  }
  if (!info.is_object()) throw SocketError("it is no NATS server");
  const auto says = [&](const char* key) { return info.value(key, Json()) == Json(true); };
  ServerInfo result{.requires_tls = says("tls_required"),
                    .offers_tls = says("tls_required") || says("tls_available"),
                    .requires_login = says("auth_required") || says("tls_verify")};
  for (const Json& neighbour : info.value("connect_urls", Json())) {
    if (neighbour.is_string()) result.neighbours.push_back("nats://" + neighbour.get<std::string>());
  }
  info.erase("tls_required");
  info.erase("connect_urls");
  result.plain_line = fmt::format("{}{}\r\n", info_prefix, info.dump());
  return result;
}

Dialler::Dialler(Options options, Servers servers) : options_(std::move(options)), servers_(std::move(servers)) {
  if (options_.certificate.empty() != options_.key.empty()) throw InputError("give both --nats-cert and --nats-key");
  const std::string lack = lack_beyond_loopback(options_, servers_);
  for (const std::string& address : servers_.addresses) {
    if (lack.empty() || names_loopback(host_of(address))) continue;
    throw InputError(fmt::format("--nats-url names {}, which {}", address, lack));
  }
  if (asks_for_tls(options_, servers_)) tls_.emplace(options_);
}

Dialled Dialler::dial(const std::string& address) const {
  std::vector<std::string> hosts{host_of(address)};
  if (std::ranges::find(servers_.addresses, address) == servers_.addresses.end()) {
    // A server lists the rest of its cluster before TLS starts, so an attacker on the path could add a host to the
    // list.
    hosts.clear();
    for (const std::string& named : servers_.addresses) hosts.push_back(host_of(named));
  }
  std::vector<Endpoint> endpoints = resolve(host_of(address), address.substr(address.rfind(':') + 1));
  std::ranges::shuffle(endpoints, std::random_device());
  std::vector<std::string> failures;
  for (const Endpoint& endpoint : endpoints) {
    try {
      return open(endpoint, hosts);
    } catch (const SocketError& error) {
      if (std::ranges::find(failures, error.what()) == failures.end()) failures.emplace_back(error.what());
    }
  }
  throw SocketError(join(failures, ", or "));
}

void Dialler::admit(const Endpoint& endpoint) const {
  const std::string lack = lack_beyond_loopback(options_, servers_);
  if (!endpoint.loopback && !lack.empty()) throw SocketError("it " + lack);
}

void Dialler::admit(const Endpoint& endpoint, const ServerInfo& info) const {
  if (tls_ && !info.offers_tls) throw SocketError("it offers no TLS; give the server a certificate");
  if (endpoint.loopback || options_.allow_insecure || info.requires_login) return;
  throw SocketError(
      "it admits clients without a login, so anyone could act as a hub; give the server users and no no_auth_user, or "
      "pass --nats-allow-insecure");
}

Dialled Dialler::open(const Endpoint& endpoint, const std::vector<std::string>& hosts) const {
  admit(endpoint);
  const Duration deadline = uptime() + dial_timeout;
  Socket socket = Socket::dial(endpoint, deadline);
  ServerInfo info = read_server_info(socket.read_line(deadline));
  admit(endpoint, info);
  if (tls_) {
    tls_->secure(socket, hosts, uptime() + dial_timeout);
  } else if (info.requires_tls) {
    Tls(options_).secure(socket, hosts, uptime() + dial_timeout);
  }
  return {std::move(socket), std::move(info)};
}

}  // namespace nodetide::nats
