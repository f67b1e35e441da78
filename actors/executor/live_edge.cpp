#include "actors/executor/live_edge.hpp"

#include <utility>

#include "actors/executor/executor.hpp"
#include "support/clock.hpp"
#include "support/log.hpp"
#include "support/survive.hpp"

namespace nodetide {
namespace {

void log_decision(const Decision& decision) {
  log::Fields fields{{"act", std::string(name_of(decision.act))}};
  if (decision.reason.cause != Cause::None) fields.emplace_back("cause", name_of(decision.reason.cause));
  if (!decision.group.empty()) fields.emplace_back("group", decision.group.value);
  if (!decision.node.empty()) fields.emplace_back("node", decision.node.value);
  switch (decision.act) {
    case Act::Warn:
      // The level and the fields already say what its headline would.
      log::warn(decision.reason.detail, fields);
      break;
    case Act::BackOff:
    case Act::RestartActor:
    case Act::EvictionFailed:
    case Act::DistrustPurchase:
      log::warn(describe(decision), fields);
      break;
    case Act::EvictPod:
      log::debug(describe(decision), fields);
      break;
    default:
      log::info(describe(decision), fields);
  }
}

}  // namespace

LiveEdge::LiveEdge(EdgePort& bus, const Clock& clock, EdgeParts parts)
    : bus_(bus),
      clock_(clock),
      parts_(std::move(parts)),
      lanes_([this](const std::string& lane, const Lanes::Job& job) { carry_out(lane, job); }) {
  bus_.publish(LimitsGranted{parts_.limits});
  heartbeat_ = std::jthread([this](const std::stop_token& stop) {
    do {
      survive("heartbeat", [&] { bus_.publish(Heartbeat{clock_.now()}); });
    } while (pause_for(heartbeat_period, stop));
  });
  for (Feed* feed : parts_.feeds) feed->start(bus_);
  bus_.on_command([this](Command command) { survive("edge", [&] { receive(std::move(command)); }); });
}

LiveEdge::~LiveEdge() { bus_.on_command(nullptr); }

void LiveEdge::lead(Epoch epoch) {
  epoch_ = epoch.value;
  bus_.publish(Leading{epoch});
}

bool LiveEdge::stop(Duration patience) {
  bus_.on_command(nullptr);
  lanes_.close();
  return lanes_.wait_until_idle(patience);
}

EdgeCounts LiveEdge::counts() const {
  return {.busy_lanes = lanes_.busy(),
          .waiting_commands = lanes_.waiting(),
          .refused_commands = refused_commands_,
          .dropped_events = dropped_events_,
          .faults = survived_faults()};
}

void LiveEdge::receive(Command command) {
  survive("observer", [&] { parts_.observer.received(command); });
  if (const auto* announce = std::get_if<Announce>(&command.action)) {
    log_decision(announce->decision);
  } else if (std::holds_alternative<Resync>(command.action)) {
    resync();
  } else if (const std::string lane = Executor::lane_of(command); !lane.empty()) {
    enqueue(lane, std::move(command));
  }
}

void LiveEdge::enqueue(const std::string& lane, Command command) {
  const CommandId id = command.id;
  const bool event = std::holds_alternative<WriteEvent>(command.action);
  const Lanes::Admission admission = lanes_.submit(lane, {std::move(command), clock_.now()});
  if (admission.superseded) bus_.publish(CommandResult{.command = admission.superseded->id});
  if (admission.accepted) return;
  if (event) {
    if (dropped_events_++ % 1000 == 0)
      log::warn("Kubernetes events come faster than they can be written; dropping some");
    return;
  }
  ++refused_commands_;
  bus_.publish(CommandResult{
      .command = id, .outcome = Outcome::Refused, .reason = {Cause::CallFailed, "too many commands wait for " + lane}});
}

void LiveEdge::carry_out(const std::string& lane, const Lanes::Job& job) {
  const Time began = clock_.now();
  std::optional<CommandResult> result;
  const bool ended = survive(lane, [&] { result = parts_.execute(job.command); });
  if (!ended && !std::holds_alternative<WriteEvent>(job.command.action)) {
    result = {
        .command = job.command.id, .outcome = Outcome::Unknown, .reason = {Cause::CallFailed, "an internal error"}};
  }
  if (result) bus_.publish(*result);
  parts_.observer.finished({lane, job.command, result, began - job.queued, clock_.now() - began});
}

void LiveEdge::resync() {
  bus_.publish(LimitsGranted{parts_.limits});
  if (const Epoch epoch(epoch_); !epoch.empty()) bus_.publish(Leading{epoch});
  for (Feed* feed : parts_.feeds) survive("resync", [&] { feed->resync(); });
}

}  // namespace nodetide
