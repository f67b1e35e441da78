#pragma once

#include <set>
#include <utility>
#include <vector>

#include "test/simulation/checker/check_context.hpp"

namespace nodetide::checking {

// Checks --surge-before-evict: a lone replica that can have its successor first is not evicted, and a Deployment is
// restarted only where that keeps a ready pod.
class SurgeRules {
 public:
  explicit SurgeRules(CheckContext& context) : context_(context) {}

  void witness(const simulated::Happening& happening);

 private:
  void take_command(const Command& command);
  void take_result(const CommandResult& result);
  void check_restart(const simulated::RestartWrite& write);

  CheckContext& context_;
  std::vector<std::pair<CommandId, Uid>> surges_;
  // Pods whose surge the edge has refused.
  std::set<Uid> refused_;
};

// The pod is the one replica of a Deployment whose rollout starts the new pod first.
bool is_lone_and_may_surge(const View& view, const Pod& pod);
// The other pods of its controller that are not terminating.
std::vector<Shared<Pod>> siblings_of(const View& view, const Pod& pod);

}  // namespace nodetide::checking
