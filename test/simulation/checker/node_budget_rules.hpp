#pragma once

#include <map>

#include "test/simulation/checker/check_context.hpp"

namespace nodetide::checking {

// Checks that no removal begins which a budget of its group has no room for.
class NodeBudgetRules {
 public:
  explicit NodeBudgetRules(CheckContext& context) : context_(context) {}

  void witness(const simulated::Happening& happening);

 private:
  void take_decision(const Decision& decision);
  [[nodiscard]] std::string overdraft(const View& view, const Decision& decision) const;

  CheckContext& context_;
  // Nodes whose removal has begun, although their taints may not show yet.
  std::map<NodeName, Cause> begun_;
};

// A budget with no schedule lets no further node of the group go for this cause, however long one waits.
bool is_out_of_budget(const View& view, const Group& group, Cause cause);

}  // namespace nodetide::checking
