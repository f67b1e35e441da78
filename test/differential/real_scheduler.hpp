#pragma once

#include <string>
#include <vector>

#include "planning/cluster/cluster.hpp"
#include "test/differential/extender.hpp"
#include "test/differential/world.hpp"
#include "test/support/control_plane/control_plane.hpp"

namespace nodetide::test {

struct SchedulerAnswer {
  Shared<Pod> probe;
  // Of its PodScheduled condition.
  std::string message;
  std::string spec;
  // The scheduler met an error, which hides its verdicts. The message then goes on with its answer for each node alone.
  bool aborted = false;
};

struct Hearing {
  // Decoded from the API server's own lists.
  Cluster cluster;
  std::vector<SchedulerAnswer> answers;
};

// Puts one world after another before kube-scheduler. Each gets a new scheduler process, started once the API server's
// cache holds every write. A scheduler fills its own cache before it decides, so its first answer is its final one.
class RealScheduler {
 public:
  explicit RealScheduler(std::vector<std::string> api_server_arguments = {});
  Hearing hear(const generated::World& world);
  std::string version();

 private:
  void create(const generated::Manifest& manifest);
  Cluster observe();
  SchedulerAnswer await_answer(const ObjectName& probe, const Process& scheduler);
  void ask_node_by_node(SchedulerAnswer& answer, const Process& scheduler);
  void clear(const generated::World& world);

  ControlPlane plane_;
  NamingExtender extender_;
};

}  // namespace nodetide::test
