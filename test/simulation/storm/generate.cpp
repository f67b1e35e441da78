#include "test/simulation/storm/generate.hpp"

#include <fmt/core.h>

#include "test/support/builders.hpp"

namespace nodetide::storm {
namespace {

constexpr std::string_view startup_taint = "example.com/starting";

void generate_shrinking(Luck& luck, Settings& settings) {
  ShrinkSettings& shrink = settings.shrink;
  shrink.unneeded_time = luck.one_of<Duration>({5s, 30s, 1min, 2min});
  shrink.unready_time = luck.one_of<Duration>({1min, 3min});
  shrink.delay_after_add = luck.one_of<Duration>({0s, 30s, 2min});
  shrink.delay_after_delete = luck.one_of<Duration>({0s, 0s, 20s});
  shrink.delay_after_failure = 20s;
  shrink.recheck_timeout = luck.one_of<Duration>({20s, 1min});
  shrink.delays_per_group = luck.percent(85);
  shrink.utilization_threshold = luck.one_of({0.5, 0.5, 0.7, 0.9});
  shrink.drains = {luck.between(1, 3), luck.percent(20)};
  shrink.removals = {luck.one_of({1, 3, 10}), luck.percent(20)};
  shrink.soft_taints_at_once = luck.one_of({0, 1, 10, 10});
  settings.drain.cordon = luck.percent(70);
  settings.drain.delay_after_taint = luck.one_of<Duration>({0s, 5s, 5s});
  settings.drain.eviction_time = 30s;
  settings.drain.skip_local_storage = luck.percent(80);
  settings.drain.evict_daemons_from_empty = luck.percent(20);
}

void tell_a_lie(Luck& luck, simulated::GroupSpec& spec) {
  DeclaredNode declared{.resources = spec.node.capacity, .labels = spec.node.labels, .taints = spec.node.taints};
  switch (luck.between(0, 2)) {
    case 0:
      declared.resources.millicores *= 2;
      break;
    case 1:
      declared.resources.set(gpu, 2);
      break;
    default:
      spec.node.taints.push_back({.key = "undeclared"});
  }
  spec.declared = std::move(declared);
}

simulated::GroupSpec generate_group(Luck& luck) {
  const std::int64_t cores = luck.one_of({2, 4, 4, 8});
  simulated::GroupSpec spec{
      .min_size = luck.one_of({0, 0, 0, 1, 2}),
      .max_size = luck.between(2, 7),
      .node = {.capacity = {.millicores = cores * 1000,
                            .memory_bytes = cores * luck.one_of({2, 4, 4, 8}) * test::gibibyte,
                            .pods = luck.one_of({6, 110, 110})},
               .reserved = {.millicores = luck.one_of({0, 0, 100})},
               .labels = {{"pool", luck.one_of({"x", "y"})}, {std::string(cores_label), std::to_string(cores)}}},
      .startup = {.time = luck.between(5s, 60s)},
      .boot_time = luck.between(10s, 90s),
      .delete_time = luck.between(1s, 30s)};
  if (luck.percent(20)) spec.node.taints.push_back({.key = std::string(team_taint)});
  if (luck.percent(25)) spec.startup.taints.push_back({.key = std::string(startup_taint)});
  if (luck.percent(10)) spec.startup.missing_labels.emplace_back("pool");
  if (luck.percent(20)) {
    spec.node.capacity.set(gpu, luck.between(1, 2));
    spec.node.labels[NodeSettings().gpu_label] = luck.one_of({"t4", "t4", "a100"});
    spec.startup.missing_resources.emplace_back(gpu);
  }
  if (luck.percent(15)) spec.options.unneeded_time = luck.between(10s, 2min);
  if (luck.percent(15)) spec.delete_time = luck.between(40s, 5min);
  if (luck.percent(20)) spec.health_check = luck.between(100s, 5min);
  spec.deletes_directly = luck.percent(40);
  return spec;
}

// Most clusters are small, since those are quick and their failures easy to read.
int count_groups(Luck& luck) {
  if (luck.percent(7)) return luck.between(7, 12);
  return luck.percent(15) ? luck.between(4, 6) : luck.between(1, 4);
}

// Some are made alike, one for each zone.
std::vector<simulated::GroupSpec> generate_groups(Luck& luck) {
  const auto count = static_cast<std::size_t>(count_groups(luck));
  std::vector<simulated::GroupSpec> specs;
  while (specs.size() < count) {
    const simulated::GroupSpec kind = generate_group(luck);
    const auto zones = luck.percent(25) ? std::vector<std::string>{"z1", "z2", "z3"} : std::vector{some_zone(luck)};
    for (std::size_t index = 0; index < zones.size() && specs.size() < count; ++index) {
      const GroupId id(std::string(1, static_cast<char>('a' + specs.size())));
      simulated::GroupSpec& spec = specs.emplace_back(kind);
      spec.id = id;
      spec.node.labels[std::string(zone_label)] = zones[index];
      if (luck.percent(12)) tell_a_lie(luck, spec);
    }
  }
  return specs;
}

void add_group(simulated::World& world, const simulated::GroupSpec& spec, int size) {
  const simulated::NodeMake& make = spec.node;
  const std::string* type = make.labels.find(NodeSettings().gpu_label);
  world.history.remark(fmt::format(
      "group {}: size {} in {} to {}, {} cores, {} GiB, {} {}, {} pods, pool {}, {}, {} taints{}{}, in {}{}",
      spec.id.value, size, spec.min_size, spec.max_size, make.capacity.millicores / 1000,
      make.capacity.memory_bytes / test::gibibyte, make.capacity.get(gpu), type != nullptr ? *type : "gpu",
      make.capacity.pods, *make.labels.find("pool"), *make.labels.find(zone_label), make.taints.size(),
      spec.declared ? ", lies" : "", spec.deletes_directly ? ", deletes directly" : ", deletes",
      format_duration(spec.delete_time), spec.health_check ? ", health check" : ""));
  world.cloud.add(spec, size);
}

Limits generate_limits(Luck& luck, simulated::World& world) {
  const int scale = world.cloud.ids().size() > 6 ? 2 : 1;
  Limits limits;
  if (luck.percent(20)) limits.max_nodes = scale * luck.between(4, 12);
  if (luck.percent(15)) limits.cores.max = scale * luck.between(14, 50);
  if (luck.percent(8)) limits.cores.min = luck.between(4, 14);
  if (luck.percent(15)) limits.memory_bytes.max = scale * luck.between(50, 200) * test::gibibyte;
  if (luck.percent(8)) limits.memory_bytes.min = luck.between(10, 50) * test::gibibyte;
  if (luck.percent(50)) limits.gpus["t4"] = {luck.one_of({0, 0, 1, 2}), luck.between(2, 5)};
  const Range* gpus = limits.gpus.find(std::string_view("t4"));
  world.history.remark(fmt::format("limits: {} nodes, {} to {} cores, {} to {} GiB{}", limits.max_nodes.value_or(0),
                                   limits.cores.min, limits.cores.max, limits.memory_bytes.min / test::gibibyte,
                                   limits.memory_bytes.max / test::gibibyte,
                                   gpus != nullptr ? fmt::format(", {} to {} t4", gpus->min, gpus->max) : ""));
  return limits;
}

}  // namespace

simulated::SimulationOptions generate_options(Luck& luck) {
  simulated::SimulationOptions options{.shuffle = true};
  Settings& settings = options.settings;
  settings.growth.expanders = {luck.one_of({Expander::LeastWaste, Expander::LeastWaste, Expander::MostPods,
                                            Expander::LeastNodes, Expander::Priority, Expander::Random})};
  settings.growth.enforce_min_size = luck.percent(30);
  settings.growth.max_nodes_per_scale_up = luck.one_of({2, 1000, 1000, 1000});
  settings.balance.enabled = luck.percent(25);
  settings.balance.ignored_labels = {"pool"};
  settings.nodes.startup_taints = {std::string(startup_taint)};
  settings.nodes.provision_time = settings.nodes.startup_time = 3min;
  settings.health.initial_backoff = 90s;
  settings.health.max_backoff = 4min;
  settings.health.force_delete_failed = luck.percent(15);
  settings.health.force_delete_unregistered = luck.percent(15);
  settings.report.write_status = luck.percent(90);
  generate_shrinking(luck, settings);
  return options;
}

Limits generate_cluster(Luck& luck, simulated::World& world) {
  world.add_control_plane();
  std::vector<PriorityTier> tiers;
  const std::vector<simulated::GroupSpec> specs = generate_groups(luck);
  for (const simulated::GroupSpec& spec : specs) {
    const bool busy = luck.percent(specs.size() > 4 ? 25 : 50);
    add_group(world, spec, luck.between(0, busy ? spec.max_size : 1));
    if (tiers.empty() || luck.percent(70)) tiers.push_back({.priority = 100 - std::ssize(tiers)});
    tiers.back().patterns.push_back(fmt::format("^{}$", spec.id.value));
  }
  world.set_priorities(tiers);
  if (luck.percent(50)) {
    world.history.remark("a DaemonSet of 200m");
    world.workloads.apply(
        {.id = {"default", "agent"}, .shape = *test::a_shape("agent").cpu(0.2).tolerates().daemon().build()});
  }
  return generate_limits(luck, world);
}

}  // namespace nodetide::storm
