#pragma once

#include <optional>
#include <string>

#include "messages/codec/record.hpp"
#include "messages/model/time.hpp"

namespace nodetide {

// clang-format off
NODETIDE_ENUM(Cause,
  None,
  // Why a group grows or a machine goes.
  PendingPods, BelowMinimum, Empty, Underused, Unready, MachineFailed, NeverJoined, TargetUnfilled, NodeLost,
  SpareMachine,
  // What a pending pod waits for, or why nothing is bought for it.
  AwaitingMachine, AwaitingScheduler, AwaitingTermination, Nominated, Expendable, TooNew, DaemonPod, OtherScheduler,
  NoGroupHelps, NoNodeCanHelp, WorkBudgetSpent, NoReadyNode,
  // Why one group does not grow for it.
  DoesNotFit, GroupAtMaximum, ClusterLimit, FleetLimit, GroupBackedOff, GroupUnhealthy, GroupUnresponsive, NoTemplate,
  PurchaseDidNotHelp, NeverScheduled,
  // Why a group backs off.
  ResizeFailed, IncreaseReverted, OutOfCapacity,
  // Why a group is left alone.
  GroupMisconfigured, GroupPaused, GroupRolling, GroupChanging, GroupCannotShrink, GroupGone, OtherCluster,
  // Why a node stays.
  ScaleDownDisabled, NotInGroup, OptedOut, UnreadyRemovalDisabled, StillStarting, Utilized, NeededByPendingPod,
  GroupAtMinimum, ClusterMinimum, NoPlaceForPod, NotIdleLongEnough, NotUnreadyLongEnough, Cooldown, TooManyRemovals,
  RecentlyFailed, OwnNode, BeingRemoved, StaleView, ClusterUnhealthy, NotUnderstood, Parked, ZoneBalance,
  LastReadyReplica, UnmatchedNode, WrongMachineRemoved,
  // Pods that block a drain.
  ControllerMissing, TooFewReplicas, NotReplicated, SystemPod, NotSafeToEvict, AwaitingCompletion, LocalStorage,
  BudgetSpent, SeveralBudgets,
  // Why a removal is given up.
  TaintFailed, TaintLifted, EvictionRefused, DrainTimedOut, DeleteFailed, ShrinkDidNotStick, Interrupted,
  // Why the edge refuses a command, or fails at it.
  WrongEpoch, DeadlinePassed, Unexpected, OutOfBounds, NodeOccupied, MachineLeaving, WriteUnsettled, CallFailed,
  NotApplied, DryRun, NoAccess,
  // Trouble with nodetide itself or its input.
  ActorCrashed, BadConfiguration);
// clang-format on

// Why something was done or refused: a code for programs, and the particulars for people.
struct Reason {
  Cause cause = Cause::None;
  // A sentence fragment in lower case, with names and numbers: "needs 64 cpu, the node offers 4".
  std::string detail;
  // When it lapses by itself, if it does.
  std::optional<Time> until;
  NODETIDE_STORED_RECORD(Reason, "Reason", (cause, "cause"), (detail, "detail"), (until, "until"));
};

}  // namespace nodetide
