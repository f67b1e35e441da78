#pragma once

#include <memory>
#include <string>

#include "planning/devices/cel/arena.hpp"

namespace nodetide::cel {

// A compiled regular expression, safe across threads.
struct Pattern;

// Null if it cannot be used, and then `why` says so. One arena pays for about a hundred.
std::shared_ptr<const Pattern> compile_pattern(std::string_view text, Arena& arena, std::string& why);

}  // namespace nodetide::cel
