#pragma once

#include <functional>
#include <string>

#include "bus/recording/series.hpp"
#include "tools/nodetide/report/page.hpp"

namespace nodetide::what_if {

struct Question {
  recording::Parts parts;
  // For the simulated run. Dry run is switched off.
  Settings settings;
  Limits limits;
  Seed seed;
  // Told now and then how far the simulation has come, if set.
  std::function<void(const recording::Series&, Time)> progress;
};

// Both read the files twice, and throw InputError. The reports have notes, but no title.

// What really happened, with the recorded decisions.
report::Report recount(const recording::Parts& parts);
// The same, and beside it what the simulated cluster and cloud make of the recorded demand.
report::Report answer(const Question& question);

// The comparison for a terminal.
std::string format_answer(const report::Report& report);

}  // namespace nodetide::what_if
