#include "actors/runtime.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/scheduler/test_coordinator.hpp>

#include "actors/shell.hpp"
#include "messages/random.hpp"

namespace nodetide {

struct SchedulerConfig : caf::actor_system_config {
  explicit SchedulerConfig(caf::atom_value policy) {
    set("scheduler.policy", policy);
    // Each planner can be busy with a long pass, and the cluster and the groups still have a thread.
    set("scheduler.max-threads", 4);
    set("scheduler.max-throughput", 1);
  }
};

struct LiveCore::State {
  State(CoreOptions options, CorePort& bus, std::function<Time()> now)
      : shells(system, std::move(options), bus, std::move(now)) {}

  // Work stealing polls, and costs 4% of a core when idle.
  SchedulerConfig config{caf::atom("sharing")};
  caf::actor_system system{config};
  Shells shells;
};

LiveCore::LiveCore(CoreOptions options, CorePort& bus, std::function<Time()> now)
    : state_(std::make_unique<State>(std::move(options), bus, std::move(now))) {}

LiveCore::~LiveCore() = default;

std::int64_t LiveCore::backlog() const { return state_->shells.backlog(); }

struct VirtualCore::State {
  SchedulerConfig config{caf::atom("testing")};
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
