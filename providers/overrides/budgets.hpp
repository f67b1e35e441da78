#pragma once

#include <vector>
#include "messages/model/group.hpp"
#include "support/text/field.hpp"

namespace nodetide::overrides {

// The list under a rule's key `budgets`. Throws InputError.
std::vector<NodeBudget> read_budgets(const Field& list);

}  // namespace nodetide::overrides
