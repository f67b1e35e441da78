#pragma once

#include <string>

#include "actors/runtime/typed_message.hpp"
#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// To any actor: a time that it asked for has come. It may also be early or needless.
struct Wake {
  NODETIDE_RECORD(Wake);
};

// From the supervisor to the cluster actor, the planners and the reporter: this actor has lost its state.
// Group actors get it only about the cluster actor.
struct Restarted {
  Address actor;
  std::string error;
  NODETIDE_RECORD(Restarted, actor, error);
};

// From the cluster actor to a planner or the reporter. No other follows until it has answered with SnapshotTaken.
struct SnapshotOffer {
  Shared<Snapshot> snapshot;
  NODETIDE_RECORD(SnapshotOffer, snapshot);
};

}  // namespace nodetide
