#pragma once

#include "tools/program/provider_setup.hpp"

namespace nodetide {

// The flags' settings, plus where this process runs.
Settings settings_for_this_process(const Options& options);

}  // namespace nodetide
