#pragma once

#include <string_view>
#include <vector>

#include "tools/nodetide/flags/flag.hpp"
#include "tools/nodetide/flags/options.hpp"

namespace nodetide::flags {

struct Section {
  std::string_view title;
  std::vector<Flag> flags;
  // Its flags are settings or limits by which the core scales.
  bool steers_scaling = false;
};

// Every flag, bound to the fields of `options`, which must outlive the table. Flags are applied in this order, so an
// old spelling stands before the flag that overrides it.
std::vector<Section> flag_table(Options& options);

}  // namespace nodetide::flags
