#pragma once

#include <map>

#include "messages/protocol/events.hpp"

namespace nodetide::report {

// In the currency of the group ConfigMap. No groups means that none has a price.
struct Costs {
  std::map<GroupId, double> groups;
  // Of nodes whose price is not known.
  double unpriced_hours = 0;

  [[nodiscard]] double total() const;
  // The total, and what it leaves out.
  [[nodiscard]] std::string text() const;
};

// Charges each registered node of a group at the price that held at the time. It needs nothing but the events that a
// core gets, so that recorded and simulated runs are charged alike.
class CostMeter {
 public:
  void note(const Event& event, Time time);
  // For a restart: the new process lists every object, but reports no deletions from before it started.
  void forget_all(Time time);
  Costs finish(Time end);

 private:
  struct BilledMachine {
    std::string key;
    std::string machine_type;
  };
  struct Rate {
    std::int64_t millionths_an_hour = 0;
    int unpriced_nodes = 0;
  };

  void note_node(const NodeName& name, const Node* node);
  void charge_until(Time time);
  [[nodiscard]] Rate rate_of(const Group& group) const;

  std::map<NodeName, BilledMachine> nodes_;
  std::map<std::string, NodeName> names_by_key_;
  std::map<GroupId, Shared<Group>> groups_;
  // A group whose rate may have changed has none here.
  std::map<GroupId, Rate> rates_;
  Time charged_until_;
  Costs costs_;
};

}  // namespace nodetide::report
