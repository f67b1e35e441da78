#include "test/simulation/storm/trial.hpp"

#include <fmt/core.h>

#include "test/simulation/checker/checker.hpp"
#include "test/simulation/storm/bad_network.hpp"
#include "test/simulation/storm/capacity_features.hpp"
#include "test/simulation/storm/cost_features.hpp"
#include "test/simulation/storm/fault_injector.hpp"
#include "test/simulation/storm/fleet.hpp"
#include "test/simulation/storm/generate.hpp"

namespace nodetide::storm {
namespace {

constexpr Duration storm_length = 15min;
// Reloading every step costs hundreds of times more, so a seed that has it keeps it only this long.
constexpr Duration reloading = 3min;
// Longer than any pause, outage or late write that the storm has left under way.
constexpr Duration aftermath = 3min;
constexpr Duration longest_calm = 40min;
// Longer than any of the generated timers.
constexpr Duration stillness = 8min;
constexpr Duration longest_convergence = 3h;
constexpr Duration check_interval = 20s;

class Trial {
 public:
  Trial(Seed seed, Reloading reload, Verdict& verdict)
      : verdict_(verdict),
        rng_(seed.value),
        world_(seed),
        network_(rng_.split()),
        simulation_(world_, options(seed, reload), network_) {
    world_.history.listen([this](const simulated::Happening& happening) { witness(happening); });
    if (seed.value < first_fleet_seed) return;
    const FleetPlan plan{.fallback_after = rng_.one_of<Duration>({0s, 10s, 1min})};
    fleet_.emplace(rng_.split(), world_, simulation_, plan);
  }

  simulated::World& world() { return world_; }

  std::optional<checking::Violation> run() {
    simulation_.options().limits = generate_cluster(rng_, world_);
    if (has_cost_features(verdict_.seed)) add_cost_features();
    fault_injector_.start();
    if (fleet_) fleet_->start_faults();
    world_.virtual_clock.after(reloading, [this] {
      // The option takes effect at the next start.
      simulation_.options().reload_every_step = false;
      if (reloads_state(verdict_.seed)) simulation_.kill();
    });
    if (!run_while(storm_length, [] { return true; })) return first_violation();

    world_.history.remark("the storm is over");
    fault_injector_.stop();
    if (cost_features_) cost_features_->stop();
    if (capacity_features_) capacity_features_->stop();
    if (fleet_) fleet_->stop_faults();
    network_.calm();
    if (!run_while(aftermath, [] { return true; })) return first_violation();
    fault_injector_.add_workload();
    const Time demanded = world_.now();
    if (!run_while(longest_calm, [&] { return checker_.check_progress() || world_.now() < demanded + 1min; }))
      return first_violation();

    fault_injector_.heal();
    if (cost_features_) cost_features_->slow_rotation();
    const auto converging = [&] {
      checker_.check_progress();
      return checker_.unfinished(stillness).has_value();
    };
    if (!run_while(longest_convergence, converging)) return first_violation();
    std::optional<checking::Violation> unfinished = checker_.unfinished(stillness);
    if (unfinished) remark_on_nodes();
    return unfinished;
  }

 private:
  simulated::SimulationOptions options(Seed seed, Reloading reload) {
    simulated::SimulationOptions generated = generate_options(rng_);
    generated.seed = seed;
    generated.reload_every_step = reloads_state(seed) && reload == Reloading::AsTheSeedSays;
    return generated;
  }

  void remark_on_nodes() {
    if (!overview_) return;
    for (const NodeVerdict& verdict : *overview_->nodes) {
      std::string text = verdict.node.value + " stays: " + verdict.reason.detail;
      for (const Reason& note : verdict.notes) text += "; " + note.detail;
      world_.history.remark(std::move(text));
    }
  }

  void add_cost_features() {
    CostFeatures& features = cost_features_.emplace(verdict_.seed, world_);
    features.start(simulation_.options().settings);
    fault_injector_.on_workload = [&features](const std::vector<ObjectName>& added) { features.adopt(added); };
    if (has_capacity_features(verdict_.seed))
      capacity_features_.emplace(verdict_.seed, world_, features).start(simulation_.options().settings);
  }

  void witness(const simulated::Happening& happening) {
    checker_.witness(happening);
    const auto* issued = std::get_if<simulated::Issued>(&happening);
    if (issued == nullptr) return;
    if (const auto* publish = std::get_if<Publish>(&issued->command->action)) overview_ = publish->overview;
    const auto* announce = std::get_if<Announce>(&issued->command->action);
    if (announce == nullptr) return;
    const Decision& decision = announce->decision;
    ++verdict_.decisions[decision.act];
    if (decision.act == Act::RemoveNode) ++verdict_.removals[decision.reason.cause];
  }

  [[nodiscard]] std::optional<checking::Violation> first_violation() const {
    return checker_.violations().empty() ? std::nullopt : std::optional(checker_.violations().front());
  }

  // False at the first violation.
  bool run_while(Duration longest, const std::function<bool()>& more) {
    for (const Time end = world_.now() + longest; world_.now() < end && more() && !first_violation();) {
      simulation_.run_until(world_.now() + check_interval);
    }
    return !first_violation();
  }

  Verdict& verdict_;
  Rng rng_;
  simulated::World world_;
  BadNetwork network_;
  simulated::Simulation simulation_;
  checking::Checker checker_{world_, simulation_.options().settings, simulation_.options().limits};
  FaultInjector fault_injector_{rng_.split(), world_, simulation_};
  Shared<Overview> overview_;
  std::optional<CostFeatures> cost_features_;
  std::optional<CapacityFeatures> capacity_features_;
  std::optional<Fleet> fleet_;
};

}  // namespace

std::string Verdict::headline() const {
  if (!violation) return fmt::format("seed {}: clean", seed.value);
  return fmt::format("seed {}: invariant {} at {}: {}", seed.value, violation->invariant,
                     simulated::format_elapsed(violation->time), violation->text);
}

Verdict run_trial(Seed seed, std::optional<simulated::Detail> timeline, Reloading reload) {
  Verdict verdict{.seed = seed};
  Trial trial(seed, reload, verdict);
  if (timeline) {
    simulated::write_timeline(trial.world(), *timeline,
                              [&](const std::string& line) { verdict.timeline += line + "\n"; });
  }
  try {
    verdict.violation = trial.run();
  } catch (const std::exception& error) {
    verdict.violation = {.time = trial.world().now(), .text = error.what()};
  }
  verdict.simulated = trial.world().now() - simulated::dawn;
  return verdict;
}

}  // namespace nodetide::storm
