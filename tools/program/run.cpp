#include "tools/program/run.hpp"

#include <atomic>
#include <future>
#include <memory>
#include <random>

#include "actors/runtime.hpp"
#include "bus/local_bus.hpp"
#include "bus/recording/recorder.hpp"
#include "providers/edge/clock.hpp"
#include "providers/edge/executor.hpp"
#include "providers/edge/live_edge.hpp"
#include "providers/kubernetes/cluster.hpp"
#include "tools/program/provider_setup.hpp"
#include "tools/program/run_ending.hpp"
#include "tools/program/run_setup.hpp"
#include "tools/server/server.hpp"

namespace nodetide {
namespace {

// With the three seconds that releasing the Lease may take, these fit a pod's default grace period of 30 s.
constexpr Duration time_to_finish = 8s;
constexpr Duration time_to_undo = 7s;
constexpr Duration time_to_exit = 20s;

Seed seed_for_run(const Options& options) {
  std::random_device entropy;
  return options.seed.value_or(Seed(std::uniform_int_distribution<std::uint64_t>()(entropy)));
}

// The edge, the bus and the core in one process. Each member outlives those after it, which use it.
class SingleProcess {
 public:
  // Reads the credentials, and starts nothing but the HTTP server.
  explicit SingleProcess(const Options& options)
      : options_(options),
        settings_(settings_for_this_process(options)),
        workload_(options.client),
        provider_setup_(options, workload_),
        provider_(provider_setup_.make()),
        feed_(kubernetes::make_cluster_feed(workload_, settings_)),
        cluster_(kubernetes::make_cluster_access(workload_, settings_)),
        executor_(*cluster_, *provider_, clock_, settings_, [this] { return epoch(); }) {}

  ~SingleProcess() {
    ended_ = true;
    server_.measure({}, {});
    server_.measure_recording({});
    cancel_calls();
    bus_.close();
    // Lanes ask the election for the epoch, and the election tells the edge.
    if (edge_) edge_->stop(time_to_exit);
    election_.reset();
  }

  void start(const Ending& ending) {
    const Seed seed = seed_for_run(options_);
    log::info("starting", {{"provider", options_.provider.name}, {"seed", std::to_string(seed.value)}});
    recorder_ = recording::start_recording(
        options_.record, {.time = clock_.now(), .settings = settings_, .limits = options_.limits, .seed = seed},
        [](const std::string& why) { log::error("the recording has stopped; scaling goes on", {{"why", why}}); });
    edge_ = std::make_unique<LiveEdge>(
        bus_, clock_,
        EdgeParts{.execute = [this](const Command& command) { return executor_.execute(command); },
                  .feeds = {feed_.get(), provider_.get()},
                  .limits = options_.limits,
                  .observer = server_.observer()});
    if (elected()) {
      compete(ending);
    } else {
      lead(epoch());
    }
    core_ = std::make_unique<LiveCore>(CoreOptions{.settings = settings_, .seed = seed, .recorder = recorder_.get()},
                                       bus_, [this] { return clock_.now(); });
    server_.measure([this] { return edge_->counts(); }, [this] { return core_->backlog(); });
    if (!recorder_) return;
    server_.measure_recording(
        [this] { return server::RecordingState{recorder_->active(), recorder_->bytes_written()}; });
  }

  void stop_cleanly() {
    log::info("stopping");
    if (!edge_->stop(time_to_finish)) log::warn("some calls have not returned; the next leader will check on them");
    const std::future<void> undone = std::async(std::launch::async, [this] {
      if (!epoch().empty()) executor_.undo_removals(clock_.now() + time_to_undo);
    });
    undone.wait_for(time_to_undo);
    ended_ = true;
    if (election_) election_->release();
    cancel_calls();
  }

 private:
  [[nodiscard]] bool elected() const { return options_.lease.enabled && !settings_.dry_run; }

  [[nodiscard]] Epoch epoch() const {
    if (ended_) return {};
    return elected() ? election_->epoch() : Epoch(1);
  }

  void lead(Epoch epoch) {
    server_.lead();
    edge_->lead(epoch);
    provider_->remind();
  }

  void compete(const Ending& ending) {
    const auto won = [this](Epoch epoch) {
      log::info("leading", {{"lease", options_.lease.lease.text()}, {"epoch", std::to_string(epoch.value)}});
      lead(epoch);
    };
    const auto lost = [&ending](const std::string& why) {
      ending.fail();
      log::error("lost the Lease; exiting", {{"why", why}});
    };
    election_ = std::make_unique<kubernetes::Election>(workload_, options_.lease, won, lost);
  }

  void cancel_calls() {
    workload_.cancel();
    provider_setup_.cancel();
  }

  const Options& options_;
  const Settings settings_;
  const LiveClock clock_{};
  std::atomic<bool> ended_{false};
  LocalBus bus_;
  kubernetes::Client workload_;
  ProviderSetup provider_setup_;
  std::unique_ptr<rules::RuledProvider> provider_;
  std::unique_ptr<Feed> feed_;
  std::unique_ptr<ClusterAccess> cluster_;
  Executor executor_;
  server::Server server_{options_, clock_};
  // Null if nothing is recorded.
  std::unique_ptr<recording::Recorder> recorder_;
  std::unique_ptr<LiveEdge> edge_;
  std::unique_ptr<kubernetes::Election> election_;
  std::unique_ptr<LiveCore> core_;
};

}  // namespace

int run(const Options& options) {
  Ending ending;
  SingleProcess process(options);
  process.start(ending);
  const int status = ending.wait(time_to_exit);
  if (status == 0) process.stop_cleanly();
  return status;
}

}  // namespace nodetide
