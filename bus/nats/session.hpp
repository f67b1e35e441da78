#pragma once

#include <nats/nats.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bus/nats/dialler.hpp"
#include "bus/nats/options.hpp"
#include "bus/nats/relay.hpp"

namespace nodetide::nats {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// One TCP connection to one server. It never reconnects: Connection opens a new session instead.
class Session {
 public:
  // Reads the files, and contacts nothing. Throws InputError.
  Session(const Options& options, const Servers& servers, std::string name, bool shared_thread);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // Tries the URL's servers and these in random order, each for a few seconds. Returns why all failed, or nothing.
  std::string connect(std::vector<std::string> neighbours = {});

  [[nodiscard]] natsConnection* handle() const { return connection_.get(); }
  [[nodiscard]] jsCtx* jetstream() const { return jetstream_.get(); }
  [[nodiscard]] bool closed() const { return natsConnection_IsClosed(handle()); }
  [[nodiscard]] const std::string& address() const { return address_; }
  // The other servers of its cluster.
  [[nodiscard]] std::vector<std::string> neighbours() const;

 private:
  void log_in(const Options& options, const Servers& servers);
  // Throws SocketError.
  void connect_to(const std::string& address);

  const std::string name_;
  const std::vector<std::string> named_servers_;
  const Dialler dialler_;
  std::string address_;
  std::vector<std::string> first_neighbours_;
  UserKey key_;
  // Outlives the connection, so that what libnats sends while closing still reaches the server.
  std::optional<Relay> relay_;
  Owned<natsOptions> options_{nullptr, natsOptions_Destroy};
  Owned<natsConnection> connection_{nullptr, natsConnection_Destroy};
  Owned<jsCtx> jetstream_{nullptr, jsCtx_Destroy};
};

// libnats's message for this thread's last failure.
std::string last_failure(natsStatus status);

}  // namespace nodetide::nats
