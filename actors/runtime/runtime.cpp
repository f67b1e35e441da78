#include "actors/runtime/runtime.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/scheduler/test_coordinator.hpp>

#include "actors/runtime/shell.hpp"
#include "messages/model/random.hpp"

namespace nodetide {

struct SchedulerConfig : caf::actor_system_config {
  SchedulerConfig(caf::atom_value policy, unsigned threads) {
    set("scheduler.policy", policy);
    set("scheduler.max-threads", threads);
    set("scheduler.max-throughput", 1);
  }
};

struct CoreThreads::State {
  // Work stealing polls, and costs 4% of a core when idle.
  explicit State(unsigned count) : config(caf::atom("sharing"), count) {}

  SchedulerConfig config;
  caf::actor_system system{config};
};

CoreThreads::CoreThreads(unsigned count) : state_(std::make_unique<State>(count)) {}

CoreThreads::~CoreThreads() = default;

struct LiveCore::State {
  // Of four threads, each planner can have one for a long pass, and the cluster and the groups still have some.
  State(CoreOptions options, CorePort& bus, std::function<Time()> now, CoreThreads* shared)
      : own(shared == nullptr ? std::make_unique<CoreThreads>(4) : nullptr),
        shells((own ? *own : *shared).state_->system, std::move(options), bus, std::move(now)) {}

  std::unique_ptr<CoreThreads> own;
  Shells shells;
};

LiveCore::LiveCore(CoreOptions options, CorePort& bus, std::function<Time()> now, CoreThreads* threads)
    : state_(std::make_unique<State>(std::move(options), bus, std::move(now), threads)) {}

LiveCore::~LiveCore() = default;

std::int64_t LiveCore::backlog() const { return state_->shells.backlog(); }

struct VirtualCore::State {
  SchedulerConfig config{caf::atom("testing"), 1};
  caf::actor_system system{config};
  caf::scheduler::test_coordinator& scheduler = dynamic_cast<caf::scheduler::test_coordinator&>(system.scheduler());
  // The wall time at which CAF's clock reads zero.
  Time origin;
  std::optional<Random> shuffler;
  std::optional<Shells> shells;
};

VirtualCore::VirtualCore(CoreOptions options, CorePort& bus, Time start, bool shuffle)
    : state_(std::make_unique<State>()) {
  state_->origin = start - state_->scheduler.clock().now().time_since_epoch();
  if (shuffle) state_->shuffler = Random{options.seed.value};
  state_->shells.emplace(state_->system, std::move(options), bus, [this] { return now(); });
}

VirtualCore::~VirtualCore() {
  state_->shells.reset();
  state_->scheduler.run();
}

bool VirtualCore::step() {
  auto& jobs = state_->scheduler.jobs;
  if (jobs.empty()) return false;
  if (std::optional<Random>& shuffler = state_->shuffler) {
    std::swap(jobs.front(), jobs[shuffler->below(jobs.size())]);
  } else {
    // An actor with more mail is put back in front, and would otherwise keep the others waiting.
    std::ranges::rotate(jobs, jobs.begin() + 1);
  }
  return state_->scheduler.try_run_once();
}

std::optional<Time> VirtualCore::next_timer() const {
  const auto& schedule = state_->scheduler.clock().schedule();
  if (schedule.empty()) return std::nullopt;
  return state_->origin + schedule.begin()->first.time_since_epoch();
}

void VirtualCore::advance_to(Time time) {
  auto& clock = state_->scheduler.clock();
  if (time > now()) clock.current_time += time - now();
  clock.trigger_expired_timeouts();
}

Time VirtualCore::now() const { return state_->origin + state_->scheduler.clock().now().time_since_epoch(); }

}  // namespace nodetide
