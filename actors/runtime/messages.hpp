#pragma once

#include <variant>

#include "planning/scale_down/removal.hpp"
#include "planning/scale_up/scale_up_plan.hpp"

// Everything that core actors say to each other.
namespace nodetide {

// A time that the actor asked for has come. It may also be early or needless.
struct Wake {
  NODETIDE_RECORD(Wake);
};

// Bus to cluster.
struct EventBatch {
  std::vector<Event> events;
  NODETIDE_RECORD(EventBatch, events);
};

// Supervisor to the cluster, the planners and the reporter: this actor has lost its state.
struct Restarted {
  Address actor;
  std::string error;
  NODETIDE_RECORD(Restarted, actor, error);
};

// Cluster to a planner or the reporter. No other follows until it has answered with SnapshotTaken.
struct SnapshotOffer {
  Shared<Snapshot> snapshot;
  NODETIDE_RECORD(SnapshotOffer, snapshot);
};

struct SnapshotTaken {
  NODETIDE_RECORD(SnapshotTaken);
};

// Cluster to group.
struct GroupFacts {
  // Null once the group has gone.
  Shared<GroupView> view;
  std::optional<Reason> removal_hold;
  // Where an actor with no state of its own starts from.
  Shared<GroupStatus> resume;
  // The cluster wants the status even if it has not changed.
  bool greet = false;
  NODETIDE_RECORD(GroupFacts, view, removal_hold, resume, greet);
};

// Group to cluster.
struct GroupReport {
  Shared<GroupStatus> status;
  NODETIDE_RECORD(GroupReport, status);
};

// Scale-up planner to group. GroupStatus::answered is the reply.
struct Proposal {
  std::uint64_t serial = 0;
  GroupScaleUp growth;
  NODETIDE_RECORD(Proposal, serial, growth);
};

// Scale-down planner to actuator. RemovalEnded always follows.
struct StartRemoval {
  Removal removal;
  // For an inherited removal: the id on the node, and whether its machine is marked and may as well go.
  RemovalId found;
  bool finish = false;
  NODETIDE_RECORD(StartRemoval, removal, found, finish);
};

// Actuator to group, repeated until DeleteAnswer comes.
struct DeleteRequest {
  Departure departure;
  NODETIDE_RECORD(DeleteRequest, departure);
};

struct DeleteAnswer {
  RemovalId removal;
  // Empty once the machine has been seen to go.
  std::optional<Reason> failure;
  NODETIDE_RECORD(DeleteAnswer, removal, failure);
};

// Actuator to scale-down planner.
struct RemovalEnded {
  RemovalId removal;
  // Empty if the node is gone or going.
  std::optional<Reason> failure;
  NODETIDE_RECORD(RemovalEnded, removal, failure);
};

// Actuator to group: a removal could not begin, or is being undone after it has evicted pods.
struct ShrinkFailed {
  NODETIDE_RECORD(ShrinkFailed);
};

// Planners to reporter.
struct GrowthReport {
  Shared<std::vector<PodVerdict>> verdicts;
  // In a dry run.
  FlatMap<GroupId, int> advised;
  NODETIDE_RECORD(GrowthReport, verdicts, advised);
};

struct ShrinkReport {
  Shared<std::vector<NodeVerdict>> verdicts;
  NODETIDE_RECORD(ShrinkReport, verdicts);
};

using Message = std::variant<Wake, EventBatch, CommandResult, Restarted, SnapshotOffer, SnapshotTaken, GroupFacts,
                             GroupReport, Proposal, FailedPurchase, StartRemoval, Guidance, DeleteRequest, DeleteAnswer,
                             RemovalEnded, ShrinkFailed, GrowthReport, ShrinkReport, Decision, Notice>;

struct Envelope {
  Address sender;
  Address receiver;
  std::uint64_t sequence = 0;
  // The sender's. It spreads from the cluster actor with the first messages.
  Epoch epoch;
  Message message;
};

}  // namespace nodetide
