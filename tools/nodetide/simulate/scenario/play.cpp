#include "tools/nodetide/simulate/scenario/play.hpp"

#include <algorithm>

#include "bus/recording/recorder.hpp"
#include "providers/overrides/read.hpp"

namespace nodetide::simulated {

Totals play(const Script& script, const Options& options, World& world) {
  if (std::ranges::count(options.settings.scale_up.expanders, Expander::Price) > 0) {
    const std::string* text = script.group_rules.find(options.group_config_map);
    overrides::require_prices(text != nullptr ? std::optional(*text) : std::nullopt,
                              {options.namespace_name, options.group_config_map});
  }
  Faults none;
  std::string failure;
  std::unique_ptr<recording::Recorder> recorder;
  if (!options.record.path.empty()) {
    recorder = std::make_unique<recording::Recorder>(recording::make_file_store(options.record, dawn),
                                                     recording::Recorder::Pace::Lockstep,
                                                     [&](const std::string& why) { failure = why; });
  }
  Simulation simulation(world,
                        {.settings = options.settings,
                         .limits = options.limits,
                         .seed = seed_of(options),
                         .group_config_map = {options.namespace_name, options.group_config_map},
                         .recorder = recorder.get()},
                        none);
  const auto perform = [&](const Step& step) {
    if (!step.text.empty()) world.history.remark(step.text);
    step.perform(world, simulation);
  };
  world.add_control_plane();
  for (const Step& step : script.setup) perform(step);
  const Tally tally(world);
  for (const auto& [at, step] : script.changes) {
    simulation.run_until(dawn + at);
    perform(step);
  }
  simulation.run_until(dawn + script.duration);
  if (recorder) recorder->close();
  if (!failure.empty()) throw std::runtime_error("the recording is incomplete: " + failure);
  return tally.totals();
}

}  // namespace nodetide::simulated
