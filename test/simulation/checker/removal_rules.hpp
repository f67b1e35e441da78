#pragma once

#include <map>
#include <set>

#include "test/simulation/checker/check_context.hpp"

namespace nodetide::checking {

// Checks scale-down decisions against what the core had been told: room for the pods, the cluster's minimum, and
// that nothing relevant is stale or unsupported.
class RemovalRules {
 public:
  explicit RemovalRules(CheckContext& context) : context_(context) {}

  void witness(const simulated::Happening& happening);
  // False only if the pods of these nodes cannot all fit elsewhere.
  [[nodiscard]] bool has_places(const View& view, const std::set<NodeName>& drained) const;

 private:
  // A node that this process is removing, tracked for as long as room may be reserved for its pods.
  struct LeavingNode {
    // For each pod shape on the node, the highest cluster-wide pod count so far.
    std::map<Digest, std::pair<Shared<PodShape>, int>> populations;
    std::optional<Time> ended;
  };

  void take_command(const Action& action);
  void note_leaving_node(const NodeName& node);
  void check_drain(const NodeName& drained);
  [[nodiscard]] std::string unsupported_on(const View& view, const NodeName& node) const;
  [[nodiscard]] std::string undercut_by(const View& view, const BeginRemoval& begin) const;
  [[nodiscard]] std::vector<Shared<PodShape>> pods_on_their_way(const View& view) const;
  [[nodiscard]] bool has_places_without(const View& view, const std::set<NodeName>& drained,
                                        const std::set<NodeName>& emptied) const;

  CheckContext& context_;
  // Nodes that this process has begun to drain, and has not released.
  std::set<NodeName> draining_;
  std::map<NodeName, LeavingNode> leaving_nodes_;
  std::set<RemovalId> begun_;
};

}  // namespace nodetide::checking
