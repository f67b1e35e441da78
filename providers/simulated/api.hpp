#pragma once

#include "providers/cluster_access.hpp"
#include "providers/provider.hpp"
#include "providers/simulated/watches.hpp"

namespace nodetide::simulated {

// How long an unanswered call blocks its lane.
inline constexpr Duration call_timeout = 30s;

// One nodetide process's client for the simulated world. As a feed it publishes every source.
//
// There is one thread, so a call cannot really wait. One that hangs throws at once; the rest of its command then
// fails, and the caller holds the lane and the result back for `call_timeout`.
class Api final : public ClusterAccess, public Provider {
 public:
  // The command on whose behalf calls are being made.
  struct Caller {
    Execution execution;
    bool hung = false;
  };

  Api(World& world, Process& process, Faults& faults, ObjectName status_map, watch::ActorFactory make_actor)
      : world_(world),
        process_(process),
        faults_(faults),
        watches_(world, process, faults, std::move(make_actor)),
        status_map_(std::move(status_map)) {}

  Watches& watches() { return watches_; }
  // Innermost last: while one call takes its time, other lanes run inside it.
  std::vector<Caller>& callers() { return callers_; }

  void start(EventSink& sink) override { watches_.start(sink); }
  void resync() override { watches_.resync(); }

  std::optional<NodeReading> read_node(const NodeName& name, const CallGuard& call_guard) override;
  std::vector<Pod> read_pods(const NodeName& node, const CallGuard& call_guard) override;
  bool has_node(const std::string& key, const CallGuard& call_guard) override;
  void write_marks(const NodeReading& reading, const NodeMarks& marks, const CallGuard& call_guard) override;
  void evict(const Eviction& eviction, const CallGuard& call_guard) override;
  std::optional<DeploymentReading> read_deployment(const ObjectName& name, const CallGuard& call_guard) override;
  void restart_deployment(const DeploymentReading& reading, const Uid& pod, const CallGuard& call_guard) override;
  void write_status(const WriteStatus& status, const CallGuard& call_guard) override;
  void write_object_status(const WriteObjectStatus& status, const CallGuard& call_guard) override;
  void copy_pod_template(const CopyPodTemplate& copy, const CallGuard& call_guard) override;
  void write_event(const WriteEvent& event, const CallGuard& call_guard) override;

  std::optional<GroupReading> read_group(const GroupId& id, Freshness freshness, const CallGuard& call_guard) override;
  void set_target(const GroupReading& reading, int target, const CallGuard& call_guard) override;
  void set_mark(const GroupId& id, const MachineId& machine, bool marked, const CallGuard& call_guard) override;
  void delete_machines(const GroupReading& reading, const std::vector<MachineId>& machines,
                       const CallGuard& call_guard) override;

 private:
  // A write may land after its process has died, so neither part may refer to the process.
  struct Effect {
    // Throws CallError if the server would refuse the write.
    std::function<void(const World&)> require = [](const World&) {};
    std::function<void(World&)> apply = [](World&) {};
  };

  // Takes the call's time and throws if it never reaches the server. `group` is empty for the workload cluster.
  Fate send(const Call& call, const GroupId& group, const CallGuard& call_guard);
  void read(const Call& call, const GroupId& group, const CallGuard& call_guard);
  void write(const Call& call, const GroupId& group, const CallGuard& call_guard, Effect effect);
  void note(Call call);
  [[noreturn]] void hang();
  [[noreturn]] void die();

  World& world_;
  Process& process_;
  Faults& faults_;
  Watches watches_;
  ObjectName status_map_;
  std::vector<Caller> callers_;
};

}  // namespace nodetide::simulated
