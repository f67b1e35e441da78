#pragma once

#include <cstdint>
#include <memory>

#include "bus/nats/options.hpp"
#include "bus/store.hpp"
#include "bus/transport.hpp"

namespace nodetide::nats {

class Session;

// Core NATS as a transport. It connects in the background, and again whenever it must; meanwhile messages are lost.
// Its subscriptions must go before it does.
class Connection final : public Transport {
 public:
  // Whether each subscription gets its own delivery thread, or uses the one that libnats shares among connections.
  enum class Threads : std::uint8_t { Own, Shared };

  // `name` is for the server's monitoring and the log. Throws InputError if the options cannot be used.
  Connection(Options options, std::string name, Threads threads = Threads::Own);
  ~Connection() override;

  void publish(const std::string& subject, std::string_view message) override;
  std::unique_ptr<Subscription> subscribe(const std::string& subject, Handler handler) override;
  [[nodiscard]] std::size_t largest_message() const override;

  // Null while there is none.
  [[nodiscard]] std::shared_ptr<const Session> session() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Reads the URL and the files, and contacts nothing. Throws InputError.
void check_options(const Options& options);

inline constexpr const char* bucket_name = "nodetide";
inline constexpr std::int64_t largest_bucket_bytes = std::int64_t{16} << 20U;

// The hubs' JetStream bucket, which is made whenever it is missing. With `replicas` zero it gets three if the server
// is part of a cluster, and otherwise one.
std::unique_ptr<Store> open_bucket(const Connection& connection, int replicas);

}  // namespace nodetide::nats
