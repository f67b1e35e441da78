#include "bus/nats/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <random>
#include <span>

#include "messages/model/text.hpp"
#include "support/clock.hpp"
#include "support/log.hpp"
#include "support/text/file.hpp"

namespace nodetide::nats {
namespace {

constexpr std::int64_t call_timeout_ms = 2000;

void require_ok(natsStatus status, const std::string& subject) {
  if (status != NATS_OK) throw InputError(fmt::format("{}: {}", subject, last_failure(status)));
}

natsStatus sign_nonce(char**, unsigned char** signature, int* length, const char* nonce, void* key) {
  return nats_Sign(static_cast<const UserKey*>(key)->seed.c_str(), nonce, signature, length);
}

natsStatus copy_jwt(char** jwt, char**, void* key) {
  *jwt = strdup(static_cast<const UserKey*>(key)->jwt.c_str());
  return *jwt != nullptr ? NATS_OK : NATS_NO_MEMORY;
}

// Such as a subject that this user may not use. It would come with every message, so few are logged.
void log_complaint(natsConnection*, natsSubscription*, natsStatus status, void*) {
  static std::atomic<Duration> quiet_until = Duration{};
  if (uptime() < quiet_until.load()) return;
  quiet_until = uptime() + 30s;
  // The server's error text is in a buffer that the library overwrites from another thread.
  log::warn("NATS complains; the server's log says more", {{"error", natsStatus_GetText(status)}});
}

UserKey read_key_file(std::string_view flag, const std::string& path) {
  try {
    return read_user_key(read_file(path, largest_key_file_bytes));
  } catch (const InputError& error) {
    // A seed given in place of a file name is a secret, and must not be echoed.
    if (path.starts_with("SU")) throw InputError(fmt::format("{} takes the name of a file, not the seed", flag));
    throw InputError(fmt::format("{}={}: {}", flag, path, error.what()));
  }
}

}  // namespace

std::string last_failure(natsStatus status) {
  natsStatus last = NATS_OK;
  const char* text = nats_GetLastError(&last);
  std::string_view words = text != nullptr && last == status ? text : "";
  // libnats begins the message with its own file and line, which mean nothing to a user.
  if (const std::size_t place = words.find("): "); words.starts_with('(') && place != std::string_view::npos) {
    words.remove_prefix(place + 3);
  }
  return words.empty() ? natsStatus_GetText(status) : std::string(words);
}

Session::Session(const Options& options, const Servers& servers, std::string name, bool shared_thread)
    : name_(std::move(name)), named_servers_(servers.addresses), dialler_(options, servers) {
  natsOptions* made = nullptr;
  require_ok(natsOptions_Create(&made), "NATS");
  options_.reset(made);
  // The library would keep messages through an outage and send them late, and gives up on a refused login for good.
  natsOptions_SetAllowReconnect(made, false);
  natsOptions_SetTimeout(made, call_timeout_ms);
  natsOptions_SetWriteDeadline(made, call_timeout_ms);
  natsOptions_SetPingInterval(made, 1500);
  natsOptions_SetMaxPingsOut(made, 2);
  natsOptions_SetSendAsap(made, true);
  natsOptions_UseGlobalMessageDelivery(made, shared_thread);
  natsOptions_SetErrorHandler(made, log_complaint, nullptr);
  log_in(options, servers);
}

void Session::log_in(const Options& options, const Servers& servers) {
  if (!options.nkey.empty() && !options.creds.empty()) throw InputError("give --nats-nkey or --nats-creds, not both");
  if (!servers.password.empty()) {
    natsOptions_SetUserInfo(options_.get(), servers.user.c_str(), servers.password.c_str());
  } else if (!servers.user.empty()) {
    natsOptions_SetToken(options_.get(), servers.user.c_str());
  }
  if (!options.nkey.empty()) {
    key_ = read_key_file("--nats-nkey", options.nkey);
    require_ok(natsOptions_SetNKey(options_.get(), key_.public_key.c_str(), sign_nonce, &key_), "--nats-nkey");
  }
  if (options.creds.empty()) return;
  key_ = read_key_file("--nats-creds", options.creds);
  if (key_.jwt.empty()) throw InputError("--nats-creds=" + options.creds + " holds no JWT; use --nats-nkey for a seed");
  require_ok(natsOptions_SetUserCredentialsCallbacks(options_.get(), copy_jwt, &key_, sign_nonce, &key_),
             "--nats-creds");
}

std::string Session::connect(std::vector<std::string> neighbours) {
  std::vector<std::string> addresses = std::move(neighbours);
  std::erase_if(addresses, [&](const std::string& one) { return std::ranges::count(named_servers_, one) > 0; });
  addresses.insert(addresses.end(), named_servers_.begin(), named_servers_.end());
  std::ranges::shuffle(addresses, std::random_device());
  std::vector<std::string> failures;
  for (const std::string& address : addresses) {
    try {
      connect_to(address);
      return "";
    } catch (const SocketError& error) {
      failures.push_back(fmt::format("{}: {}", address, error.what()));
    }
  }
  return join(failures, "; ");
}

void Session::connect_to(const std::string& address) {
  connection_.reset();
  Dialled server = dialler_.dial(address);
  address_ = address;
  first_neighbours_ = server.info.neighbours;
  Relay& relay = relay_.emplace(std::move(server));
  natsConnection* connection = nullptr;
  natsStatus status = natsOptions_SetURL(options_.get(), relay.url().c_str());
  if (status == NATS_OK) status = natsOptions_SetName(options_.get(), (name_ + relay.ticket()).c_str());
  if (status == NATS_OK) status = natsConnection_Connect(&connection, options_.get());
  connection_.reset(connection);
  // Only the relay knows why, such as that the server refused the client's certificate.
  if (status == NATS_CONNECTION_CLOSED || status == NATS_IO_ERROR) throw SocketError(relay.finish());
  if (status != NATS_OK) throw SocketError(last_failure(status));
  jsOptions options;
  jsOptions_Init(&options);
  options.Wait = call_timeout_ms;
  jsCtx* context = nullptr;
  status = natsConnection_JetStream(&context, connection, &options);
  jetstream_.reset(context);
  if (status != NATS_OK) throw SocketError(last_failure(status));
}

std::vector<std::string> Session::neighbours() const {
  char** list = nullptr;
  int count = 0;
  natsConnection_GetDiscoveredServers(handle(), &list, &count);
  std::vector<std::string> addresses;
  for (char* address : std::span(list, static_cast<std::size_t>(count))) {
    addresses.emplace_back(address);
    std::free(address);
  }
  std::free(static_cast<void*>(list));
  // libnats learns of other servers only when the cluster changes, and then gets the whole list.
  return addresses.empty() ? first_neighbours_ : addresses;
}

}  // namespace nodetide::nats
