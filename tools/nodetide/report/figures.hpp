#pragma once

#include <string>
#include <vector>

#include "tools/nodetide/report/run_statistics.hpp"

namespace nodetide::report {

// The first row is the heading. The first column is text, and the others are figures.
using Table = std::vector<std::vector<std::string>>;

// With `what_if`, each has a column for either run and one for the change.
Table summary_table(const Account& real, const Account* what_if);
Table group_table(const Account& real, const Account* what_if);

// A sentence if the cost is incomplete, or nothing.
std::string cost_caveat(const Account& real, const Account* what_if);

// The groups of either run, those with the most to show first.
std::vector<GroupId> groups_by_interest(const Account& real, const Account* what_if);

// In aligned columns, for a terminal.
std::string format_table(const Table& table);

}  // namespace nodetide::report
