#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/model/node.hpp"
#include "messages/model/pod.hpp"
#include "messages/model/workload.hpp"
#include "messages/protocol/commands.hpp"
#include "support/call.hpp"

namespace nodetide {

struct NodeReading {
  Node node;
  // The API server records that the Cluster Autoscaler set the cordon, and not a person.
  bool cordoned_by_upstream = false;
  // Whatever the implementation needs to write the node back only if it has not changed.
  std::string original;
};

struct DeploymentReading {
  Deployment deployment;
  // Its resourceVersion.
  std::string version;
};

// Uncached reads and single writes on the cluster whose nodes are scaled. Each blocks, is safe from any thread,
// throws CallError, and never repeats a write: the executor decides on retries.
class ClusterAccess {
 public:
  virtual ~ClusterAccess() = default;

  virtual std::optional<NodeReading> read_node(const NodeName& name, const CallGuard& call_guard) = 0;
  // The pods bound to a node that have not ended. One that cannot be understood has `unsupported` set.
  virtual std::vector<Pod> read_pods(const NodeName& node, const CallGuard& call_guard) = 0;
  // Whether any node has this key (see `node_key`).
  virtual bool has_node(const std::string& key, const CallGuard& call_guard) = 0;

  // Throws Conflict if the node changed since the reading.
  virtual void write_marks(const NodeReading& reading, const NodeMarks& marks, const CallGuard& call_guard) = 0;
  // Throws NotFound if the pod is gone, and Conflict if its name now belongs to another.
  virtual void evict(const Eviction& eviction, const CallGuard& call_guard) = 0;
  virtual std::optional<DeploymentReading> read_deployment(const ObjectName& name, const CallGuard& call_guard) = 0;
  // Starts a rollout that replaces this pod. Throws Conflict if the Deployment changed since the reading.
  virtual void restart_deployment(const DeploymentReading& reading, const Uid& pod, const CallGuard& call_guard) = 0;
  virtual void write_status(const WriteStatus& status, const CallGuard& call_guard) = 0;
  virtual void write_object_status(const WriteObjectStatus& status, const CallGuard& call_guard) = 0;
  virtual void copy_pod_template(const CopyPodTemplate& copy, const CallGuard& call_guard) = 0;
  virtual void write_event(const WriteEvent& event, const CallGuard& call_guard) = 0;
};

}  // namespace nodetide
