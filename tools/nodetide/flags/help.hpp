#pragma once

#include <string>

#include "tools/nodetide/flags/options.hpp"

namespace nodetide::flags {

// Every flag, by section, for a terminal.
std::string flags_help();
// The text of docs/flags.md.
std::string flags_markdown();
// For --validate: the warnings, the given flags that have no effect, and where nodetide departs from upstream.
std::string flags_review(const Options& options);

}  // namespace nodetide::flags
