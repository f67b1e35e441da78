// How fast a recording replays, and in how much memory. The argument is its length in minutes.

#include <benchmark/benchmark.h>

#include "actors/runtime/checkpoint.hpp"
#include "actors/runtime/runtime.hpp"
#include "bus/local/local_bus.hpp"
#include "bus/recording/recorder.hpp"
#include "test/benchmarks/replay_cluster.hpp"
#include "tools/nodetide/replay/playback.hpp"

namespace nodetide::bench {
namespace {

constexpr Time churn_start{24h * 365 * 55};

Event event_for(const ChurningCluster::PodChange& change) {
  if (change.gone) return Gone{Source::Pods, change.pod.id()};
  return Observed{Source::Pods, change.pod.id(), share(change.pod)};
}

// Ten pod changes a second, each in a batch of its own, into one file.
bool record_churn(const std::string& path, Duration length) {
  constexpr std::uint64_t plenty = std::uint64_t{1} << 40U;
  recording::Recorder recorder(recording::make_file_store({path, plenty, 2 * length, plenty}, churn_start),
                               recording::Recorder::Pace::Lockstep, nullptr);
  recorder.add(recording::Opening{.time = churn_start, .settings = ChurningCluster::settings()});
  ChurningCluster cluster;
  LocalBus bus(LocalBus::unbounded);
  bus.on_command([&](const Command& command) {
    if (const std::optional<CommandResult> result = cluster.execute(command, bus)) bus.publish(*result);
  });
  VirtualCore core({.settings = ChurningCluster::settings(), .recorder = &recorder}, bus, churn_start);
  const auto settle_at = [&](Time time) {
    core.advance_to(time);
    while (core.step()) {
    }
  };

  for (const Event& event : cluster.surroundings()) bus.publish(event);
  for (const Pod& pod : cluster.pods()) bus.publish(event_for({pod}));
  for (const Source source : all_sources) bus.publish(SourceChanged{source, SourceState::Live});
  bus.publish(LimitsGranted{});
  bus.publish(Leading{Epoch(1)});
  Random jitter;
  for (std::int64_t tick = 0; tick < length / 100ms; ++tick) {
    const Time now = churn_start + tick * 100ms + Duration(jitter.below(50'000'000));
    for (auto timer = core.next_timer(); timer && *timer < now; timer = core.next_timer()) settle_at(*timer);
    if (tick % 20 == 0) bus.publish(Heartbeat{now});
    bus.publish(event_for(cluster.next_change(now)));
    settle_at(now);
  }
  recorder.close();
  return recorder.active();
}

void replay_speed(benchmark::State& state) {
  const std::chrono::minutes length(state.range(0));
  const ScratchRecording scratch;
  if (!record_churn(scratch.path, length)) state.SkipWithError("the recording stopped");
  double early_heap = 0;
  double most_heap = 0;
  Time next_look = churn_start + 1min;
  replaying::Playback playback{.verify = true};
  playback.on_command = [&](const Command& command) {
    if (command.id.issued < next_look) return;
    next_look += std::max<Duration>(1min, length / 100);
    most_heap = std::max(most_heap, heap_mib());
    if (early_heap == 0) early_heap = most_heap;
  };
  while (state.KeepRunning()) {
    const double before = cpu_seconds();
    recording::Series reader({.files = {scratch.path}}, load_core);
    const replaying::Played played = play(reader, playback);
    state.counters["times_real_time"] = static_cast<double>(length / 1s) / (cpu_seconds() - before);
    state.counters["steps"] = static_cast<double>(played.steps);
    if (!played.difference.empty() || !played.overview || played.overview->counts.ready != ChurningCluster::node_count)
      state.SkipWithError("the replay went wrong");
  }
  state.counters["heap_mib_at_1m"] = early_heap;
  state.counters["heap_mib_most"] = most_heap;
  state.counters["file_mib"] = static_cast<double>(std::filesystem::file_size(scratch.path)) / (1U << 20U);
}
BENCHMARK(replay_speed)->Arg(2)->Arg(20)->Arg(120)->Arg(1440)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace nodetide::bench
