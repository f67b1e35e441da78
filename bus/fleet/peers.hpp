#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "bus/fleet/wire.hpp"
#include "bus/transport.hpp"

namespace nodetide::fleet {

inline constexpr std::size_t longest_answer_bytes = std::size_t{64} << 20U;

// Lets hubs ask each other, so that any can speak for the whole fleet. Safe from any thread.
class Peers {
 public:
  using Answerer = std::function<std::string(std::string_view question)>;

  Peers(HubId self, Transport& transport);

  // Blocks. Empty if no whole answer comes in time.
  std::optional<std::string> ask(const HubId& hub, std::string_view question, Duration patience);
  // Answers other hubs, on a thread of the transport's, for as long as the result is kept.
  [[nodiscard]] std::unique_ptr<Subscription> serve(Answerer answerer);

 private:
  struct Awaited {
    std::string text;
    bool whole = false;
  };

  void take_answer(std::string_view message);

  const HubId self_;
  Transport& transport_;
  std::mutex mutex_;
  std::condition_variable answered_;
  std::uint64_t asked_ = 0;
  std::map<std::uint64_t, Awaited> awaited_;
  std::unique_ptr<Subscription> subscription_;
};

}  // namespace nodetide::fleet
