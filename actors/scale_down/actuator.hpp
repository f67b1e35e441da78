#pragma once

#include "actors/scale_down/evictions.hpp"

namespace nodetide {

// clang-format off
NODETIDE_ENUM(RemovalPhase,
  Idle,
  Tainting,   // Until the view shows the taint.
  Settling,   // Pods that were already being scheduled may still land.
  Awaiting,   // For its move: the new nodes, and the second check of the plan.
  Draining,
  Delaying,  // For delay-deletion annotations.
  Deleting,   // Until the group has seen the machine go.
  Undoing);
// clang-format on

// One node's removal: taint, look again, evict, delete, confirm, or undo.
struct Actuator {
  void handle(ActuatorMessage message, Step& step);
  void recover(Time /*now*/) {}

  RemovalPhase phase = RemovalPhase::Idle;
  Time entered;
  Removal removal;
  // The id on the node. An inherited removal has another one with the planner.
  RemovalId id;
  RemovalCheck removal_check;
  std::optional<Time> paused_since;
  std::optional<CommandId> call;
  Time retry_at;
  int attempts = 0;
  Evictions evictions;
  Reason failure;
  NODETIDE_RECORD(Actuator, phase, entered, removal, id, removal_check, paused_since, call, retry_at, attempts,
                  evictions, failure);

 private:
  void enter(RemovalPhase next, Time now);
  void start(const StartRemoval& order, Step& step);
  void take(const CommandResult& result, Step& step);
  void take_undo_result(const CommandResult& result, Step& step);
  bool may_continue(Step& step);
  void advance(Step& step);
  void taint(Step& step);
  void settle(Step& step);
  void begin_drain(Step& step);
  void drain(Step& step);
  void request_deletion(Step& step);
  void give_up(Reason why, Step& step);
  void undo(Step& step);
  void end(std::optional<Reason> why, Step& step);
};

}  // namespace nodetide
