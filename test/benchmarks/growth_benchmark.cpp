// How costs grow with the size of a simulated cluster, with its groups and with time. The simulator's own are included.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <deque>

#include "test/benchmarks/gauges.hpp"
#include "test/support/builders.hpp"
#include "tools/nodetide/simulate/simulation.hpp"

namespace nodetide::bench {
namespace {

// Nodes of 16 cores with 30 pods each, in workloads of 100. They are 75% full, but for one in ten at 30%.
class SimulatedCluster {
 public:
  SimulatedCluster(int groups, int nodes_each) {
    for (int group = 0; group < groups; ++group) {
      const std::string name = fmt::format("pool{}", group);
      add_group(name, nodes_each);
      for (int node = 1; node <= nodes_each; ++node) nodes_.push_back(fmt::format("{}-{}", name, node));
    }
    for (std::size_t app = 0; app <= nodes_.size() * 30 / 100; ++app) {
      shapes_.push_back(test::a_shape(fmt::format("app-{}", app)).cpu(app % 10 == 0 ? 0.16 : 0.4).memory_gib(0.25));
      const ObjectName id{"default", shapes_.back()->owner.name};
      world.objects.put(Source::ReplicaSets, id, share(Controller{.id = id, .replicas = 100}));
    }
    for (std::size_t pod = 0; pod < nodes_.size() * 30; ++pod) {
      const std::size_t node = pod / 30;
      start_pod(shapes_[(pod % (shapes_.size() / 10) * 10) + node % 10], node);
    }
    world.virtual_clock.run_until(world.now() + 1min);
  }

  void add_group(const std::string& name, int size) {
    const Resources capacity = test::a_node("").cpu(16).memory_gib(64).value().capacity;
    world.cloud.add({.id = GroupId(name),
                     .max_size = 5000,
                     .node = {.capacity = capacity, .labels = {{"use", size > 0 ? "steady" : "burst"}}}},
                    size);
  }

  // A small pod starts on some node in each period, and ends fifty periods later.
  void churn(Duration period, Duration length) {
    for (const Time end = world.now() + length; world.now() < end; simulation.run_until(world.now() + period)) {
      passing_.push_back(start_pod(shapes_[random_.below(shapes_.size() / 10) * 10], random_.below(nodes_.size())));
      if (passing_.size() <= 50) continue;
      world.objects.erase(Source::Pods, passing_.front());
      passing_.pop_front();
    }
  }

  // Twenty workloads that only the groups which began empty can hold.
  void set_burst(const std::string& name, int pods) {
    for (int app = 0; app < 20; ++app) {
      const ObjectName id{"default", fmt::format("{}-{}", name, app)};
      const Shared<PodShape> shape = test::a_shape(id.name).cpu(0.3 + 0.17 * app).selects("use", "burst");
      if (pods == 0) world.workloads.remove(id);
      if (pods > 0) world.workloads.apply({.id = id, .shape = *shape, .replicas = pods / 20});
    }
  }

  [[nodiscard]] int nodes_asked_for() const {
    int sum = 0;
    for (const Shared<Group>& group : world.objects.list<Group>(Source::Groups)) sum += group->target;
    return sum;
  }

  simulated::World world{Seed(1)};
  simulated::Faults faults;
  simulated::Simulation simulation{world, {}, faults};

 private:
  ObjectName start_pod(const Shared<PodShape>& shape, std::size_t node) {
    const std::string name = fmt::format("{}-{:012x}", shape->owner.name, random_.next() >> 16U);
    const Shared<Pod> pod = test::a_pod(name, shape).on(nodes_[node]);
    world.objects.put(Source::Pods, pod->id(), pod);
    return pod->id();
  }

  Random random_;
  std::vector<std::string> nodes_;
  std::vector<Shared<PodShape>> shapes_;
  std::deque<ObjectName> passing_;
};

// A start, two minutes of churn, and a burst until its machines are asked for: all in proportion to the nodes.
void cluster_of_nodes(benchmark::State& state) {
  const auto nodes = static_cast<int>(state.range(0));
  const double heap_before = heap_mib();
  SimulatedCluster cluster(nodes / 500, 500);
  cluster.simulation.options().limits.cores.max = 1'000'000'000;
  for (int group = 0; group < nodes / 2500; ++group) cluster.add_group(fmt::format("burst{}", group), 0);
  while (state.KeepRunning()) {
    auto lap = [&state, since = cpu_seconds()](const char* name) mutable {
      state.counters[name] = cpu_seconds() - since;
      since = cpu_seconds();
    };
    cluster.simulation.run_until(cluster.world.now() + 1s);
    lap("start_s");
    cluster.churn(Duration(500s) / nodes, 2min);
    lap("churn_s");
    cluster.set_burst("burst", 2 * nodes);
    cluster.simulation.run_until(cluster.world.now() + 5s);
    lap("burst_s");
  }
  state.counters["heap_mib"] = heap_mib() - heap_before;
  state.counters["nodes_bought"] = cluster.nodes_asked_for() - nodes;
}
BENCHMARK(cluster_of_nodes)->Arg(5000)->Arg(50'000)->Iterations(1)->Unit(benchmark::kSecond);

void idle_hour_with_groups(benchmark::State& state) {
  const auto groups = static_cast<int>(state.range(0));
  SimulatedCluster cluster(groups, 1000 / groups);
  cluster.simulation.options().settings.scale_down.unneeded_time = 24h;
  cluster.simulation.run_until(cluster.world.now() + 10min);
  double calls = 0;
  cluster.world.history.listen([&](const simulated::Happening& happening) {
    if (std::holds_alternative<simulated::Called>(happening)) ++calls;
  });
  while (state.KeepRunning()) cluster.simulation.run_until(cluster.world.now() + 1h);
  state.counters["calls"] = calls;
}
BENCHMARK(idle_hour_with_groups)->Arg(10)->Arg(100)->Iterations(1)->Unit(benchmark::kMillisecond);

// A pod a second comes and goes on 100 nodes. Each hour, 200 pods of new workloads get nodes and give them up again.
void week_of_churn(benchmark::State& state) {
  const double heap_before = heap_mib();
  SimulatedCluster cluster(2, 50);
  cluster.simulation.options().settings.scale_down.utilization_threshold = 0.1;
  cluster.add_group("burst", 0);
  double bought = 0;
  while (state.KeepRunning()) {
    for (int hour = 1; hour <= 7 * 24; ++hour) {
      const std::string name = fmt::format("hour-{}", hour);
      cluster.set_burst(name, 200);
      cluster.churn(1s, 20min);
      bought += cluster.nodes_asked_for() - 100;
      cluster.set_burst(name, 0);
      cluster.churn(1s, 40min);
      if (hour % 72 == 24) state.counters[fmt::format("heap_mib_day_{}", hour / 24)] = heap_mib() - heap_before;
    }
  }
  state.counters["nodes_bought"] = bought;
  if (cluster.nodes_asked_for() != 100) state.SkipWithError("the last burst's nodes were not given up");
}
BENCHMARK(week_of_churn)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace nodetide::bench
