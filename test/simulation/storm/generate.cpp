#include "test/simulation/storm/generate.hpp"

#include <fmt/core.h>

#include "messages/text.hpp"
#include "test/support/builders.hpp"

namespace nodetide::storm {
namespace {

constexpr std::string_view gpu = "nvidia.com/gpu";
constexpr std::string_view startup_taint = "example.com/starting";
constexpr std::string_view team_taint = "team";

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

simulated::GroupSpec generate_group(Luck& luck, const std::string& name) {
  const std::int64_t cores = luck.one_of({2, 4, 4, 8});
  simulated::GroupSpec spec{.id = GroupId(name),
                            .min_size = luck.one_of({0, 0, 0, 1, 2}),
                            .max_size = luck.between(2, 7),
                            .node = {.capacity = {.millicores = cores * 1000,
                                                  .memory_bytes = cores * 4 * test::gibibyte,
                                                  .pods = luck.one_of({6, 110, 110})},
                                     .reserved = {.millicores = luck.one_of({0, 0, 100})},
                                     .labels = {{"pool", luck.one_of({"x", "y"})},
                                                {std::string(zone_label), luck.one_of({"z1", "z2", "z3"})}}},
                            .startup = {.time = luck.between(5s, 60s)},
                            .boot_time = luck.between(10s, 90s),
                            .delete_time = luck.between(1s, 30s)};
  if (luck.percent(20)) spec.node.taints.push_back({.key = std::string(team_taint)});
  if (luck.percent(25)) spec.startup.taints.push_back({.key = std::string(startup_taint)});
  if (luck.percent(10)) spec.startup.missing_labels.emplace_back("pool");
  if (luck.percent(20)) {
    spec.node.capacity.set(gpu, 1);
    spec.startup.missing_resources.emplace_back(gpu);
  }
  if (luck.percent(15)) spec.options.unneeded_time = luck.between(10s, 2min);
  spec.deletes_directly = luck.percent(40);
  if (luck.percent(12)) tell_a_lie(luck, spec);
  return spec;
}

// Adds at most a few constraints, and names them.
void constrain(Luck& luck, test::ShapeBuilder& shape, const std::string& name, std::vector<std::string>& notes) {
  const auto maybe = [&](int chance, const std::string& note, const auto& add) {
    if (!luck.percent(chance)) return;
    add();
    notes.push_back(note);
  };
  const std::string pool = luck.one_of({"x", "y"});
  const std::string key(luck.one_of({zone_label, hostname_label}));
  const auto rival = luck.one_of<std::string>({name, name, "w1"});
  const std::int32_t priority = luck.one_of({-100, 10, 100});
  maybe(25, "pool " + pool, [&] { shape.selects("pool", pool); });
  maybe(35, "tolerant", [&] { shape.tolerates(team_taint); });
  maybe(8, "gpu", [&] { shape.resource(gpu, 1); });
  maybe(10, "host port", [&] { shape.host_port(8080); });
  maybe(15, "avoids " + rival + " by " + key, [&] { shape.avoids(rival, key); });
  maybe(15, "spread by " + key, [&] { shape.spread(key, luck.between(1, 2)); });
  maybe(25, fmt::format("priority {}", priority), [&] { shape.priority(priority); });
  maybe(5, "never preempts", [&] { shape.with([](PodShape& s) { s.may_preempt = false; }); });
  maybe(5, "not safe to evict", [&] { shape.with([](PodShape& s) { s.safe_to_evict = SafeToEvict::No; }); });
  maybe(5, "local storage", [&] { shape.with([](PodShape& s) { s.local_volume = "scratch"; }); });
  maybe(4, "DRA claims", [&] { shape.with([](PodShape& s) { s.doubt = "it has DRA claims"; }); });
}

}  // namespace

simulated::SimulationOptions generate_options(Luck& luck) {
  simulated::SimulationOptions options{.shuffle = true, .reload_every_step = luck.percent(1)};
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
  for (int left = luck.between(1, 4); left > 0; --left) {
    const simulated::GroupSpec spec = generate_group(luck, std::string(1, static_cast<char>('a' + tiers.size())));
    const int size = luck.between(0, luck.percent(50) ? spec.max_size : 1);
    const simulated::NodeMake& make = spec.node;
    world.history.remark(fmt::format(
        "group {}: size {} in {} to {}, {} cores, {} gpu, {} pods, pool {}, {}, {} taints{}{}", spec.id.value, size,
        spec.min_size, spec.max_size, make.capacity.millicores / 1000, make.capacity.get(gpu), make.capacity.pods,
        *make.labels.find("pool"), *make.labels.find(zone_label), make.taints.size(), spec.declared ? ", lies" : "",
        spec.deletes_directly ? ", deletes directly" : ""));
    world.cloud.add(spec, size);
    tiers.push_back({left, {"^" + spec.id.value + "$"}});
  }
  world.set_priorities(tiers);
  if (luck.percent(50)) {
    world.history.remark("a DaemonSet of 200m");
    world.workloads.apply(
        {.id = {"default", "agent"}, .shape = *test::a_shape("agent").cpu(0.2).tolerates().daemon().build()});
  }
  Limits limits;
  if (luck.percent(25)) limits.max_nodes = luck.between(4, 12);
  if (luck.percent(20)) limits.cores.max = luck.between(14, 50);
  if (luck.percent(10)) limits.cores.min = luck.between(4, 14);
  world.history.remark(fmt::format("limits: {} nodes, {} to {} cores", limits.max_nodes.value_or(0), limits.cores.min,
                                   limits.cores.max));
  return limits;
}

void generate_workload(Luck& luck, simulated::World& world, const std::string& name) {
  const double cores = luck.one_of({0.25, 0.5, 1.0, 1.0, 1.5, 3.0, 6.0});
  test::ShapeBuilder shape = test::a_shape(name).cpu(cores).memory_gib(luck.one_of({1, 1, 2, 7}));
  std::vector<std::string> notes{fmt::format("{} cores", cores)};
  constrain(luck, shape, name, notes);
  simulated::Workload workload{.id = {"default", name}, .shape = *shape.build(), .replicas = luck.between(1, 8)};
  OwnerKind& kind = workload.shape.owner.kind;
  kind = luck.percent(65) ? OwnerKind::ReplicaSet
                          : luck.one_of({OwnerKind::StatefulSet, OwnerKind::Job, OwnerKind::Job, OwnerKind::None});
  workload.times = {.start = luck.between(1s, 15s), .stop = luck.one_of<Duration>({0s, 1s, 10s, 30s})};
  if (kind == OwnerKind::Job) workload.times.run = luck.between(20s, 4min);
  if (kind == OwnerKind::Job) workload.completions = workload.replicas + luck.between(0, 3);
  if (luck.percent(25)) {
    const int amount = luck.between(0, 2);
    const bool unavailable = luck.percent(70);
    world.budgets.apply(
        {.id = workload.id, .selector = test::app_is(name), .counts_unavailable = unavailable, .amount = amount});
    notes.push_back(fmt::format("{} {}", unavailable ? "maxUnavailable" : "minAvailable", amount));
  }
  world.history.remark(
      fmt::format("{} {} with {} pods: {}", name_of(kind), name, workload.replicas, join(notes, ", ")));
  world.workloads.apply(std::move(workload));
}

}  // namespace nodetide::storm
