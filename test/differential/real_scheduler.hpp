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
  RealScheduler();
  Hearing hear(const generated::World& world);
  std::string version();

 private:
  void create(const generated::Manifest& manifest);
  Cluster observe();
  SchedulerAnswer await_answer(const ObjectName& probe, const Process& scheduler);
  void clear(const generated::World& world);

  ControlPlane plane_;
  NamingExtender extender_;
};

}  // namespace nodetide::test
