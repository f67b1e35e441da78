#pragma once

#include <string>
#include <vector>

#include "messages/model/ids.hpp"
#include "messages/protocol/reason.hpp"

namespace nodetide {

// Each has a row in the table in decision.cpp.
// clang-format off
NODETIDE_OPEN_ENUM(Act,
  Grow, Grown, RefuseGrowth, BackOff, GiveBack, GivenBack, DistrustPurchase,
  MarkUnneeded, KeepNode, BeginRemoval, EvictPod, SurgePod, EvictionFailed, RemoveNode, UndoRemoval,
  TakeUpGroup, LeaveGroup, HoldRemovals, ResumeRemovals, Warn, RestartActor);
// clang-format on

struct PodRef {
  ObjectName id;
  Uid uid;
  NODETIDE_STORED_RECORD(PodRef, "PodRef", (id, "id"), (uid, "uid"));
};

// One line of the log and of a timeline. Fields that do not apply are empty.
struct Decision {
  Time time;
  Act act = Act::Warn;
  GroupId group;
  NodeName node;
  // The pods that it is about; the first few, if there are very many.
  std::vector<PodRef> pods;
  // The group's size before and after.
  int from = 0;
  int to = 0;
  Reason reason;
  // For a scale-up: how long after the core saw the oldest of its pods turn pending.
  std::optional<Duration> reaction;
  // A dry run only says what it would do.
  bool advice = false;
  NODETIDE_STORED_RECORD(Decision, "Decision", (time, "time"), (act, "act"), (group, "group"), (node, "node"),
                         (pods, "pods"), (from, "from"), (to, "to"), (reason, "reason"), (reaction, "reaction"),
                         (advice, "advice"));
};

// One line in plain words, without the time.
std::string describe(const Decision& decision);

}  // namespace nodetide
