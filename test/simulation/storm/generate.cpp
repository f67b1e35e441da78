#include "test/simulation/storm/generate.hpp"

#include <fmt/core.h>

#include "test/support/builders.hpp"

namespace nodetide::storm {
namespace {

constexpr std::string_view startup_taint = "example.com/starting";

void generate_shrinking(Rng& rng, Settings& settings) {
  ScaleDownSettings& scale_down = settings.scale_down;
  scale_down.unneeded_time = rng.one_of<Duration>({5s, 30s, 1min, 2min});
  scale_down.unready_time = rng.one_of<Duration>({1min, 3min});
  scale_down.delay_after_add = rng.one_of<Duration>({0s, 30s, 2min});
  scale_down.delay_after_delete = rng.one_of<Duration>({0s, 0s, 20s});
  scale_down.delay_after_failure = 20s;
  scale_down.recheck_timeout = rng.one_of<Duration>({20s, 1min});
  scale_down.delays_per_group = rng.percent(85);
  scale_down.utilization_threshold = rng.one_of({0.5, 0.5, 0.7, 0.9});
  scale_down.drains = {rng.between(1, 3), rng.percent(20)};
  scale_down.removals = {rng.one_of({1, 3, 10}), rng.percent(20)};
  scale_down.soft_taints_at_once = rng.one_of({0, 1, 10, 10});
  settings.drain.cordon = rng.percent(70);
  settings.drain.delay_after_taint = rng.one_of<Duration>({0s, 5s, 5s});
  settings.drain.eviction_time = 30s;
  settings.drain.skip_local_storage = rng.percent(80);
  settings.drain.evict_daemons_from_empty = rng.percent(20);
}

void tell_a_lie(Rng& rng, simulated::GroupSpec& spec) {
  DeclaredNode declared{.resources = spec.node.capacity, .labels = spec.node.labels, .taints = spec.node.taints};
  switch (rng.between(0, 2)) {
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

simulated::GroupSpec generate_group(Rng& rng) {
  const std::int64_t cores = rng.one_of({2, 4, 4, 8});
  simulated::GroupSpec spec{
      .min_size = rng.one_of({0, 0, 0, 1, 2}),
      .max_size = rng.between(2, 7),
      .node = {.capacity = {.millicores = cores * 1000,
                            .memory_bytes = cores * rng.one_of({2, 4, 4, 8}) * test::gibibyte,
                            .pods = rng.one_of({6, 110, 110})},
               .reserved = {.millicores = rng.one_of({0, 0, 100})},
               .labels = {{"pool", rng.one_of({"x", "y"})}, {std::string(cores_label), std::to_string(cores)}}},
      .startup = {.time = rng.between(5s, 60s)},
      .boot_time = rng.between(10s, 90s),
      .delete_time = rng.between(1s, 30s)};
  if (rng.percent(20)) spec.node.taints.push_back({.key = std::string(team_taint)});
  if (rng.percent(25)) spec.startup.taints.push_back({.key = std::string(startup_taint)});
  if (rng.percent(10)) spec.startup.missing_labels.emplace_back("pool");
  if (rng.percent(20)) {
    spec.node.capacity.set(gpu, rng.between(1, 2));
    spec.node.labels[NodeSettings().gpu_label] = rng.one_of({"t4", "t4", "a100"});
    spec.startup.missing_resources.emplace_back(gpu);
  }
  if (rng.percent(15)) spec.options.unneeded_time = rng.between(10s, 2min);
  if (rng.percent(15)) spec.delete_time = rng.between(40s, 5min);
  if (rng.percent(20)) spec.health_check = rng.between(100s, 5min);
  spec.deletes_directly = rng.percent(40);
  return spec;
}

// Most clusters are small, since those are quick and their failures easy to read.
int count_groups(Rng& rng) {
  if (rng.percent(7)) return rng.between(7, 12);
  return rng.percent(15) ? rng.between(4, 6) : rng.between(1, 4);
}

// Some are made alike, one for each zone.
std::vector<simulated::GroupSpec> generate_groups(Rng& rng) {
  const auto count = static_cast<std::size_t>(count_groups(rng));
  std::vector<simulated::GroupSpec> specs;
  while (specs.size() < count) {
    const simulated::GroupSpec kind = generate_group(rng);
    const auto zones = rng.percent(25) ? std::vector<std::string>{"z1", "z2", "z3"} : std::vector{some_zone(rng)};
    for (std::size_t index = 0; index < zones.size() && specs.size() < count; ++index) {
      const GroupId id(std::string(1, static_cast<char>('a' + specs.size())));
      simulated::GroupSpec& spec = specs.emplace_back(kind);
      spec.id = id;
      spec.node.labels[std::string(zone_label)] = zones[index];
      if (rng.percent(12)) tell_a_lie(rng, spec);
    }
  }
  return specs;
}

void add_group(simulated::World& world, const simulated::GroupSpec& spec, int size) {
  const simulated::NodeSpec& make = spec.node;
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

Limits generate_limits(Rng& rng, simulated::World& world) {
  const int scale = world.cloud.ids().size() > 6 ? 2 : 1;
  Limits limits;
  if (rng.percent(20)) limits.max_nodes = scale * rng.between(4, 12);
  if (rng.percent(15)) limits.cores.max = scale * rng.between(14, 50);
  if (rng.percent(8)) limits.cores.min = rng.between(4, 14);
  if (rng.percent(15)) limits.memory_bytes.max = scale * rng.between(50, 200) * test::gibibyte;
  if (rng.percent(8)) limits.memory_bytes.min = rng.between(10, 50) * test::gibibyte;
  if (rng.percent(50)) limits.gpus["t4"] = {rng.one_of({0, 0, 1, 2}), rng.between(2, 5)};
  const Range* gpus = limits.gpus.find(std::string_view("t4"));
  world.history.remark(fmt::format("limits: {} nodes, {} to {} cores, {} to {} GiB{}", limits.max_nodes.value_or(0),
                                   limits.cores.min, limits.cores.max, limits.memory_bytes.min / test::gibibyte,
                                   limits.memory_bytes.max / test::gibibyte,
                                   gpus != nullptr ? fmt::format(", {} to {} t4", gpus->min, gpus->max) : ""));
  return limits;
}

}  // namespace

simulated::SimulationOptions generate_options(Rng& rng) {
  simulated::SimulationOptions options{.shuffle = true};
  Settings& settings = options.settings;
  settings.scale_up.expanders = {rng.one_of({Expander::LeastWaste, Expander::LeastWaste, Expander::MostPods,
                                             Expander::LeastNodes, Expander::Priority, Expander::Random})};
  settings.scale_up.enforce_min_size = rng.percent(30);
  settings.scale_up.max_nodes_per_scale_up = rng.one_of({2, 1000, 1000, 1000});
  settings.balance.enabled = rng.percent(25);
  settings.balance.ignored_labels = {"pool"};
  settings.nodes.startup_taints = {std::string(startup_taint)};
  settings.nodes.provision_time = settings.nodes.startup_time = 3min;
  settings.health.initial_backoff = 90s;
  settings.health.max_backoff = 4min;
  settings.health.force_delete_failed = rng.percent(15);
  settings.health.force_delete_unregistered = rng.percent(15);
  settings.report.write_status = rng.percent(90);
  generate_shrinking(rng, settings);
  return options;
}

Limits generate_cluster(Rng& rng, simulated::World& world) {
  world.add_control_plane();
  std::vector<PriorityTier> tiers;
  const std::vector<simulated::GroupSpec> specs = generate_groups(rng);
  for (const simulated::GroupSpec& spec : specs) {
    const bool busy = rng.percent(specs.size() > 4 ? 25 : 50);
    add_group(world, spec, rng.between(0, busy ? spec.max_size : 1));
    if (tiers.empty() || rng.percent(70)) tiers.push_back({.priority = 100 - std::ssize(tiers)});
    tiers.back().patterns.push_back(fmt::format("^{}$", spec.id.value));
  }
  world.set_priorities(tiers);
  if (rng.percent(50)) {
    world.history.remark("a DaemonSet of 200m");
    world.workloads.apply(
        {.id = {"default", "agent"}, .shape = *test::a_shape("agent").cpu(0.2).tolerates().daemon().build()});
  }
  return generate_limits(rng, world);
}

}  // namespace nodetide::storm
