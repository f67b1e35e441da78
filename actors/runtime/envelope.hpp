#pragma once

#include <cstdint>
#include <variant>

#include "actors/cluster/cluster_message.hpp"
#include "actors/node_group/group_message.hpp"
#include "actors/reporter/reporter_message.hpp"
#include "actors/scale_down/actuator_message.hpp"
#include "actors/scale_down/scale_down_message.hpp"
#include "actors/scale_up/scale_up_message.hpp"

namespace nodetide {

// A message in transit, as mailboxes and checkpoints hold it. An actor sees only its own message type.
using AnyMessage =
    std::variant<Wake, EventBatch, CommandResult, Restarted, SnapshotOffer, SnapshotTaken, GroupFacts, GroupReport,
                 Proposal, FailedPurchase, StartRemoval, RemovalCheck, DeleteRequest, DeleteAnswer, RemovalEnded,
                 ScaleDownFailed, ScaleUpReport, ScaleDownReport, Decision, Notice, NodeOrder>;

struct Envelope {
  Address sender;
  Address receiver;
  std::uint64_t sequence = 0;
  // The sender's. It spreads from the cluster actor with the first messages.
  Epoch epoch;
  AnyMessage message;
};

}  // namespace nodetide
