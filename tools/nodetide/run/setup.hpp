#pragma once

#include "tools/nodetide/flags/options.hpp"

namespace nodetide {

// The flags' settings, plus where this process runs.
Settings settings_for_this_process(const Options& options);

}  // namespace nodetide
