#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "bus/quota/use.hpp"
#include "bus/store.hpp"
#include "support/call.hpp"

namespace nodetide::quota {

// A hub's part in the fleet's limits, on a thread of its own: it reloads the file, keeps the ledger and sends grants.
class Broker {
 public:
  // Called on the broker's thread. A grant that is lost is sent again.
  using Send = std::function<void(const std::string& cluster, const std::string& grant)>;

  // With no file, it follows the limits that other hubs have put in the ledger. Throws InputError for a bad file.
  Broker(Store& store, const Clock& clock, std::string limits_file, Send send);
  ~Broker();

  // Neither of these waits for the store.
  void take_report(const std::string& cluster, std::string_view report);
  [[nodiscard]] FleetUse use() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace nodetide::quota
