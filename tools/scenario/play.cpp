#include "tools/scenario/play.hpp"

#include <algorithm>

#include "providers/rules/read.hpp"

namespace nodetide::simulated {

Totals play(const Script& script, const Options& options, World& world) {
  if (std::ranges::count(options.settings.growth.expanders, Expander::Price) > 0) {
    const std::string* text = script.group_rules.find(options.group_config_map);
    rules::require_prices(text != nullptr ? std::optional(*text) : std::nullopt,
                          {options.space, options.group_config_map});
  }
  Faults none;
  Simulation simulation(world,
                        {.settings = options.settings,
                         .limits = options.limits,
                         .seed = seed_of(options),
                         .group_config_map = {options.space, options.group_config_map}},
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
  return tally.totals();
}

}  // namespace nodetide::simulated
