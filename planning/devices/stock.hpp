#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "planning/devices/needs.hpp"

namespace nodetide {

// The devices that one node can use, in the order in which the scheduler tries them, and what is left of each. A
// search takes devices out of it, and puts them back.
class DeviceStock {
 public:
  struct Shelf {
    const DevicePool* pool = nullptr;
    DeviceNeeds::Verdicts* verdicts = nullptr;
    FlatMap<std::string, DeviceAmounts> counters_left;
  };
  struct Item {
    Shelf* shelf = nullptr;
    const Device* device = nullptr;
    // Another pod has all of it.
    bool held = false;
    // How many allocations have a share of it, and what those add up to.
    int shares = 0;
    DeviceAmounts consumed;
    // The claims of this search that have all of it, once for each request.
    std::vector<std::size_t> takers;
  };

  DeviceStock(const DeviceCatalog& catalog, const DeviceLedger& ledger, const DeviceNeeds& needs, const Node& node);

  std::vector<Item> items;
  // What is wrong with a pool that offers nothing, if there is one.
  Impediment broken_pool;

  static cel::Outcome selects(const DeviceNeeds::Alternative& alternative, const Item& item);
  // No other request is in the way.
  static bool is_unclaimed(const DeviceAlternative& asked, std::size_t claim, const Item& item);
  // What it would take of the device's capacities. No value if the device cannot give that now.
  static std::optional<DeviceAmounts> share_for(const DeviceAlternative& asked, const Item& item);
  static bool tolerates(const DeviceAlternative& asked, const Item& item);
  static bool has_counters_for(const Item& item);

  static void take(Item& item, std::size_t claim, const DeviceAmounts& share);
  static void put_back(Item& item, const DeviceAmounts& share);

 private:
  void add_pool(const Shared<DevicePool>& pool, const DeviceLedger& ledger, const DeviceNeeds& needs, const Node& node);

  // A deque, because the items point into it.
  std::deque<Shelf> shelves_;
};

}  // namespace nodetide
