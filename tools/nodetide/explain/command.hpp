#pragma once

#include <string>
#include <vector>

namespace nodetide {

// The subcommands that put a question to a running nodetide. They return 1 if it has no answer.
int ask_explain(const std::vector<std::string>& arguments);
int ask_status(const std::vector<std::string>& arguments);

}  // namespace nodetide
