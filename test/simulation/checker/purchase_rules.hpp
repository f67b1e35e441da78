#pragma once

#include <map>
#include <set>

#include "test/simulation/checker/check_context.hpp"
#include "test/simulation/checker/measures.hpp"
#include "test/simulation/checker/move_rules.hpp"

namespace nodetide::checking {

// Checks scale-up decisions against what the core had been told: the need for each node, and the cluster's limits.
class PurchaseRules {
 public:
  PurchaseRules(CheckContext& context, MoveRules& moves) : context_(context), moves_(moves) {}

  void witness(const simulated::Happening& happening);

 private:
  // An increase that has not been refused.
  struct Order {
    CommandId command;
    int to = 0;
    // While a view shows this generation, it does not show the increase.
    std::int64_t generation = 0;
    Time issued;
    // The serial of the first view that included the command's successful result.
    std::optional<std::int64_t> confirmed;
  };

  void take_events(const std::vector<Event>& events);
  void take_result(const CommandResult& result);
  void take_decision(const Decision& decision);
  void take_command(const Command& command);
  void check_increase(const Resize& resize);
  [[nodiscard]] std::int64_t total_after(const View& view, const Resize& resize, const Measure& measure) const;
  [[nodiscard]] std::string limit_passed(const View& view, const Resize& resize) const;
  void charge_moves(const Resize& resize, std::int64_t beats);
  [[nodiscard]] int most_needed(const View& view, const Resize& resize) const;
  [[nodiscard]] std::string surplus_in(const View& view, const Resize& resize) const;
  [[nodiscard]] bool has_disappointed(const View& view, const GroupId& group, const PodShape& shape) const;

  CheckContext& context_;
  MoveRules& moves_;
  struct Memory {
    std::map<GroupId, Order> orders;
    // When each group was first scaled up for each pod shape.
    std::map<std::pair<GroupId, Digest>, Time> purchases;
    // When such a scale-up was last declared not to have helped.
    std::map<std::pair<GroupId, Digest>, Time> distrusted;
    std::set<MachineId> failed;
    std::map<GroupId, Time> last_failure;
    std::map<GroupId, Time> last_backoff;
    // The heartbeat at which each group was last known to be in the middle of a change.
    std::map<GroupId, std::int64_t> busy;
    std::map<GroupId, CommandId> unanswered;
  } memory_;
};

}  // namespace nodetide::checking
