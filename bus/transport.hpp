#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace nodetide {

// Once it is destroyed, its handler is not running and is not called again.
class Subscription {
 public:
  virtual ~Subscription() = default;
};

// Carries messages between agents and hubs, and may lose any of them. Every call is safe from any thread.
class Transport {
 public:
  using Handler = std::function<void(std::string_view subject, std::string_view message)>;

  virtual ~Transport() = default;
  virtual void publish(const std::string& subject, std::string_view message) = 0;
  // The last token of the subject may be "*". The handler runs on one of the transport's threads.
  [[nodiscard]] virtual std::unique_ptr<Subscription> subscribe(const std::string& subject, Handler handler) = 0;
  [[nodiscard]] virtual std::size_t largest_message() const = 0;
};

}  // namespace nodetide
