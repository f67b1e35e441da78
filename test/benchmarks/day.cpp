#include "test/benchmarks/day.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <numeric>
#include "providers/simulated/tally.hpp"
#include "test/support/builders.hpp"
#include "tools/nodetide/simulate/simulation.hpp"
#include "tools/nodetide/simulate/timeline.hpp"

namespace nodetide::bench {
namespace {

using simulated::World;

constexpr double agent_cores = 0.2;
constexpr double agent_gib = 0.25;
constexpr std::array phase_loads{0.4, 1.0, 0.7, 0.25};

struct MachineType {
  std::string name;
  double cores = 0;
  double gib = 0;
  double price = 0;
};

// Three families of four sizes, each priced in proportion to its size.
std::vector<MachineType> machine_types() {
  std::vector<MachineType> types;
  for (const MachineType& core : {MachineType{"c", 1, 2, 0.0425}, {"m", 1, 4, 0.048}, {"r", 1, 8, 0.063}}) {
    for (const double cores : {2, 4, 8, 16})
      types.push_back({fmt::format("{}{}", core.name, cores), cores, core.gib * cores, core.price * cores});
  }
  return types;
}

struct App {
  std::string name;
  double cores = 0;
  double gib = 0;
  std::array<int, phase_loads.size()> replicas{};
};

// Twelve services that follow the load, two that keep a pod to a node, six lone replicas, and a batch at the peak.
std::vector<App> make_apps(Random random) {
  std::vector<App> apps;
  const auto add = [&](std::string_view kind, const std::vector<double>& sizes, const std::array<int, 4>& replicas) {
    const double cores = sizes[random.below(sizes.size())];
    apps.push_back({fmt::format("{}-{}", kind, apps.size()), cores,
                    cores * 0.9765625 * static_cast<double>(1U << random.below(4)), replicas});
  };
  for (int service = 0; service < 12; ++service) {
    const auto peak = static_cast<double>(6 + random.below(9));
    std::array<int, 4> replicas{};
    std::ranges::transform(phase_loads, replicas.begin(),
                           [&](double load) { return std::max(2, static_cast<int>(std::lround(peak * load))); });
    add("service", {0.25, 0.5, 0.75, 1, 1.5}, replicas);
  }
  for (int apart = 0; apart < 2; ++apart) add("apart", {0.25, 0.5}, {3, 3, 3, 3});
  for (int lone = 0; lone < 6; ++lone) add("lone", {0.1, 0.25, 0.5}, {1, 1, 1, 1});
  add("batch", {3}, {0, 10, 0, 0});
  return apps;
}

// A linear programme with two constraints has its optimum on two types at most.
double floor_price(const std::vector<App>& apps, std::size_t phase) {
  double cores = 0;
  double gib = 0;
  for (const App& app : apps) {
    cores += app.cores * app.replicas.at(phase);
    gib += app.gib * app.replicas.at(phase);
  }
  std::vector<MachineType> types = machine_types();
  for (MachineType& type : types) type = {type.name, type.cores - agent_cores, type.gib - agent_gib, type.price};
  double least = HUGE_VAL;
  for (const MachineType& one : types) {
    least = std::min(least, one.price * std::max(cores / one.cores, gib / one.gib));
    for (const MachineType& other : types) {
      const double determinant = one.cores * other.gib - other.cores * one.gib;
      if (determinant <= 0) continue;
      const double of_one = (cores * other.gib - gib * other.cores) / determinant;
      const double of_other = (gib * one.cores - cores * one.gib) / determinant;
      if (of_one >= 0 && of_other >= 0) least = std::min(least, of_one * one.price + of_other * other.price);
    }
  }
  return least;
}

// Returns the group ConfigMap's text.
std::string add_groups(World& world) {
  std::string rules = "version: 1\nrules:\n";
  for (const MachineType& type : machine_types()) {
    const Node node = test::a_node(type.name).cpu(type.cores).memory_gib(type.gib).value();
    world.cloud.add({.id = GroupId(type.name),
                     .max_size = 100,
                     .node = {.capacity = node.capacity},
                     .boot_time = 4s,
                     .delete_time = 200ms},
                    0);
    rules += fmt::format("- {{match: {{name: {}}}, price: {}}}\n", type.name, type.price);
  }
  return rules;
}

void add_workloads(World& world, const std::vector<App>& apps) {
  const simulated::PodTimes times{.start = 100ms, .stop = 100ms};
  world.workloads.apply({.id = {"default", "agent"},
                         .shape = *test::a_shape("agent").cpu(agent_cores).memory_gib(agent_gib).daemon().build(),
                         .times = times});
  for (std::size_t index = 0; index < apps.size(); ++index) {
    const App& app = apps[index];
    test::ShapeBuilder shape = test::a_shape(app.name).cpu(app.cores).memory_gib(app.gib);
    if (app.name.starts_with("apart")) shape.avoids(app.name);
    world.workloads.apply({.id = {"default", app.name},
                           .shape = *shape.build(),
                           .replicas = 0,
                           .times = times,
                           .deployment = Deployment{}});
    if (index % 2 == 1 && app.replicas.front() > 1)
      world.budgets.apply({.id = {"default", app.name},
                           .selector = test::app_is(app.name),
                           .counts_unavailable = true,
                           .amount = 34,
                           .percent = true});
  }
}

// Counts what happens, and when the cluster last changed.
struct DayMeter {
  void note(const simulated::Happening& happening, const World& world) {
    if (const auto* landed = std::get_if<simulated::Landed>(&happening)) {
      const auto* write = std::get_if<simulated::EvictionWrite>(&landed->call);
      result.evictions += write != nullptr && !write->eviction.pod.id.name.starts_with("agent") ? 1 : 0;
    } else if (const auto* issued = std::get_if<simulated::Issued>(&happening)) {
      result.undone += std::holds_alternative<UndoRemoval>(issued->command->action) ? 1 : 0;
    } else if (const auto* change = std::get_if<simulated::Change>(&happening)) {
      note(*change, world);
    }
  }

  void note(const simulated::Change& change, const World& world) {
    if (change.source != Source::Pods && change.source != Source::Nodes) return;
    if (!change.before || !change.after) changed = world.now();
    result.machines += change.source == Source::Nodes && !change.before ? 1 : 0;
    const auto serves = [](const Pod* pod) {
      return pod != nullptr && pod->ready && !pod->deleted && pod->name.starts_with("lone");
    };
    const Pod* before = change.was<Pod>();
    const Pod* after = change.is<Pod>();
    if (serves(after) && !serves(before)) ++serving[after->shape->owner.name];
    if (serves(before) && !serves(after) && --serving[before->shape->owner.name] == 0) ++result.outages;
  }

  DayResult result;
  Time changed;
  std::map<std::string, int> serving;
};

}  // namespace

double DayResult::bill() const { return std::reduce(prices.begin(), prices.end()); }
double DayResult::floor() const { return std::reduce(floors.begin(), floors.end()); }

DayResult play_day(Settings settings, Seed seed, bool timeline) {
  // Each phase is priced once it has settled, so short timers only save time.
  settings.scale_down.unneeded_time = settings.scale_down.delay_after_add = 8s;
  settings.scale_down.delay_after_failure = 3s;
  settings.scale_down.recheck_timeout = settings.drain.delay_after_taint = 1s;
  const std::vector<App> apps = make_apps(Random{seed.value});
  DayMeter meter;
  World world(seed);
  simulated::Faults none;
  simulated::Simulation simulation(world, {.settings = std::move(settings), .seed = seed}, none);
  if (timeline)
    simulated::write_timeline(world, simulated::Detail{}, [](const std::string& line) { fmt::print("{}\n", line); });
  world.history.listen([&](const simulated::Happening& happening) { meter.note(happening, world); });
  world.scheduler.score_like_kube_scheduler();
  world.workloads.thin_out_crowded_nodes();
  world.workloads.pace_creation(30ms);
  world.add_control_plane();
  meter.result.machines = 0;
  simulation.set_group_rules(add_groups(world));
  add_workloads(world, apps);

  for (std::size_t phase = 0; phase < phase_loads.size(); ++phase) {
    for (const App& app : apps) {
      world.workloads.scale({"default", app.name}, app.replicas.at(phase));
      simulation.run_until(world.now() + 1s);
    }
    for (meter.changed = world.now(); world.now() < meter.changed + 30s;) simulation.run_until(meter.changed + 30s);
    for (const MachineType& type : machine_types())
      meter.result.prices.at(phase) += type.price * world.cloud.read(GroupId(type.name)).group.alive();
    meter.result.floors.at(phase) = floor_price(apps, phase);
    if (timeline) fmt::print("PHASE {} {}\n", meter.result.prices.at(phase), meter.result.floors.at(phase));
  }
  return meter.result;
}

}  // namespace nodetide::bench
