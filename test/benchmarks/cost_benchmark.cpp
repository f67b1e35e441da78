#include <benchmark/benchmark.h>
#include <functional>
#include "test/benchmarks/day.hpp"

namespace nodetide::bench {
namespace {

// Means over twenty days with different workloads. The time is only that of simulating them.
void day_of_demand(benchmark::State& state, const Settings& settings) {
  constexpr int days = 20;
  std::vector<DayResult> results;
  while (state.KeepRunning()) {
    for (std::uint64_t seed = 1; seed <= days; ++seed) results.push_back(play_day(settings, Seed(seed)));
  }
  const auto report = [&](const char* name, const auto& figure) {
    double sum = 0;
    for (const DayResult& day : results) sum += std::invoke(figure, day);
    state.counters[name] = sum / days;
  };
  report("bill", &DayResult::bill);
  report("floor", &DayResult::floor);
  report("bill_over_floor", [](const DayResult& day) { return day.bill() / day.floor(); });
  report("evictions", &DayResult::evictions);
  report("machines", &DayResult::machines);
  report("outages", &DayResult::outages);
}

Settings by_price(bool consolidate) {
  return {.scale_up = {.expanders = {Expander::Price}},
          .scale_down = {.consolidate = consolidate},
          .drain = {.surge_before_evict = consolidate}};
}

BENCHMARK_CAPTURE(day_of_demand, default_flags, Settings{})->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(day_of_demand, price_expander, by_price(false))->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(day_of_demand, consolidated, by_price(true))->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace

}  // namespace nodetide::bench
