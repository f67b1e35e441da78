#pragma once

#include <map>

#include "actors/runtime/step.hpp"

namespace nodetide {

// Empties one tainted node through the Eviction API, stage by stage.
struct Evictions {
  struct Progress {
    ObjectName pod;
    // When the API accepted its eviction, or when it was first seen terminating.
    std::optional<Time> accepted;
    bool announced = false;
    Time retry_at;
    std::string refusal;
    // When its Deployment was restarted to replace it.
    std::optional<Time> surged;
    // The edge has found that it has to be evicted instead.
    bool cannot_surge = false;
    NODETIDE_RECORD(Progress, pod, accepted, announced, retry_at, refusal, surged, cannot_surge);
  };
  struct Verdict {
    bool done = false;
    std::optional<Reason> failure;
  };

  void begin(const Removal& removal, const RemovalCheck& removal_check, Step& step);
  // Returns why the drain cannot go on, if the edge has said so.
  std::optional<Reason> take(const CommandResult& result, const Removal& removal, Step& step);
  Verdict advance(const Removal& removal, RemovalId id, const RemovalCheck& removal_check, Step& step);

  [[nodiscard]] bool has_evicted() const;

  std::map<Uid, Progress> pods;
  // The pods that were on the node when the drain began.
  std::vector<Uid> found;
  // DaemonSet pods that are to be evicted once, whether or not that works. Their replacements are not.
  std::vector<Uid> daemons;
  bool awaits_daemons = false;
  std::optional<CommandId> call;
  std::vector<Uid> called_for;
  // The call is a surge, and no eviction.
  bool surging = false;
  // When a pod last left or was evicted. Refusals are retried until --max-pod-eviction-time after it.
  Time progressed;
  std::size_t remaining = 0;
  NODETIDE_RECORD(Evictions, pods, daemons, awaits_daemons, call, called_for, progressed, remaining, found, surging);

 private:
  [[nodiscard]] bool is_outstanding(const Pod& pod, const RemovalCheck& removal_check, Step& step) const;
  std::optional<Reason> follow(const Pod& pod, const Removal& removal, bool surges, std::vector<Eviction>& due,
                               Step& step);
  void take_evictions(const CommandResult& result, const Removal& removal, Step& step);
  void take_surge(const CommandResult& result, const Removal& removal, Step& step);
  void send(EvictPods command, const RemovalCheck& removal_check, Step& step);
};

}  // namespace nodetide
