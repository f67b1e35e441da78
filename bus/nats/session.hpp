#pragma once

#include <nats/nats.h>

#include <memory>
#include <string>

#include "bus/nats/options.hpp"

namespace nodetide::nats {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// One TCP connection to one server. It is never mended: Connection opens another.
class Session {
 public:
  // Reads the files, and contacts nothing. Throws InputError.
  Session(const Options& options, const Servers& servers, const std::string& name, bool shared_thread);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // Blocks. Returns why it failed, or nothing.
  std::string connect();

  [[nodiscard]] natsConnection* handle() const { return connection_.get(); }
  [[nodiscard]] jsCtx* jetstream() const { return jetstream_.get(); }
  [[nodiscard]] bool closed() const { return natsConnection_IsClosed(handle()); }
  [[nodiscard]] std::string address() const;
  // The other servers of its cluster.
  [[nodiscard]] std::vector<std::string> neighbours() const;

 private:
  void secure(const Options& options, const Servers& servers);
  void log_in(const Options& options, const Servers& servers);

  UserKey key_;
  Owned<natsOptions> options_{nullptr, natsOptions_Destroy};
  Owned<natsConnection> connection_{nullptr, natsConnection_Destroy};
  Owned<jsCtx> jetstream_{nullptr, jsCtx_Destroy};
};

// The library's words for this thread's last failure.
std::string last_failure(natsStatus status);

}  // namespace nodetide::nats
