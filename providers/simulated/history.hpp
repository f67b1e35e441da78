#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "providers/provider.hpp"
#include "providers/simulated/objects.hpp"

namespace nodetide::simulated {

// The executor's calls: reads with what they found, and writes with what they ask for.
struct NodeRead {
  NodeName name;
  Shared<Node> node;
};
struct PodsRead {
  NodeName node;
  std::vector<Pod> pods;
};
struct KeyRead {
  std::string key;
  bool found = false;
};
struct GroupRead {
  GroupId id;
  std::optional<GroupReading> reading;
  Freshness freshness = Freshness::Size;
};
struct MarksWrite {
  Node read;
  NodeMarks marks;
};
struct EvictionWrite {
  Eviction eviction;
};
struct TargetWrite {
  GroupId group;
  int from = 0;
  int to = 0;
  // If set, the write is no resize: it deletes this machine, and takes one off whatever the target then is.
  MachineId machine;
};
struct MarkWrite {
  GroupId group;
  MachineId machine;
  bool marked = false;
};
struct ReportWrite {};
struct DeploymentRead {
  ObjectName name;
};
struct RestartWrite {
  ObjectName deployment;
  Uid pod;
};
using Call = std::variant<NodeRead, PodsRead, KeyRead, GroupRead, MarksWrite, EvictionWrite, TargetWrite, MarkWrite,
                          ReportWrite, DeploymentRead, RestartWrite>;

// One run of one command. The undoing at a clean stop has no command.
struct Execution {
  std::uint64_t serial = 0;
  Epoch epoch;
  Shared<Command> command;
};

// A read was answered, or a write left the process.
struct Called {
  Execution execution;
  Call call;
};
// A write takes effect now. Its changes follow.
struct Landed {
  Execution execution;
  Call call;
};
// A machine is being deleted because its group has more than its target.
struct SurplusDeleted {
  GroupId group;
  Machine machine;
};
// A nodetide process starts. Its clock is `offset` ahead of the world's.
struct Started {
  Epoch epoch;
  Duration offset{};
};
// The process has lost its lease, or has ended.
struct LeadershipLost {};
// The core takes events from the bus.
struct Taken {
  std::vector<Event> events;
};
// The core sends a command.
struct Issued {
  Shared<Command> command;
};
// An actor of the core is made to crash, with this error.
inline constexpr std::string_view staged_crash = "a simulated crash";
struct Crashed {
  Address actor;
};
// A line for the timeline.
struct TimelineNote {
  std::string text;
};

using Happening =
    std::variant<Change, Called, Landed, SurplusDeleted, Started, LeadershipLost, Taken, Issued, Crashed, TimelineNote>;

// All that happens in a run, in order, for whoever wants to print, count or check it. Nothing is kept.
class History {
 public:
  void listen(std::function<void(const Happening&)> listener) { listeners_.push_back(std::move(listener)); }
  void note(const Happening& happening) const {
    for (const auto& listener : listeners_) listener(happening);
  }
  void remark(std::string text) const { note(TimelineNote{std::move(text)}); }

 private:
  std::vector<std::function<void(const Happening&)>> listeners_;
};

}  // namespace nodetide::simulated
