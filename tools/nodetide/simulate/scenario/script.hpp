#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/nodetide/simulate/simulation.hpp"

namespace nodetide::simulated {

// One change to the world. It throws InputError if it names a node that does not exist by then.
struct Step {
  // For the timeline.
  std::string text;
  std::function<void(World&, Simulation&)> perform;
};

// A scenario file, read and checked. docs/simulate.md describes the format.
struct Script {
  std::vector<std::string> flags;
  Duration duration{};
  // The key `groups` of each ConfigMap that is there from the start, by its name.
  Labels group_rules;
  std::vector<Step> setup;
  // In order of time.
  std::vector<std::pair<Duration, Step>> changes;
  // Sentences on the manifests that were skipped.
  std::vector<std::string> notes;
};

inline constexpr int newest_script_version = 1;

// `origin` names the file in errors. Throws InputError.
Script read_script(std::string_view text, const std::string& origin);

}  // namespace nodetide::simulated
