#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "providers/aws/client.hpp"
#include "providers/cloud/api.hpp"
#include "providers/cloud/optional_call.hpp"
#include "providers/cloud/upgrade_detector.hpp"

namespace nodetide::aws {

// Finds out whether an instance refresh or EKS is replacing a group's instances. Safe from any thread.
class Rollouts {
 public:
  explicit Rollouts(Client& client) : client_(client) {}

  // Sets `rolling` and `outdated`, for an item of DescribeAutoScalingGroups. Returns EKS's account of the group.
  Document add(cloud::Description& description, const Document& item, bool for_command, const cloud::Caller& caller);
  // We terminate this instance ourselves, so its going is no sign of a rollout.
  void disregard(const GroupId& group, const MachineId& machine) { upgrade_detector_.disregard(group, machine); }

 private:
  // Each is empty if its call has failed for now, and not `present` if the call is denied or unsupported.
  struct Answers {
    std::optional<Document> refreshes;
    std::optional<Document> node_group;
  };

  struct Memory {
    // The last answers, used when a call fails.
    Answers last;
    // While it rolls: the instances that it had when that was first seen. AWS does not say which it will replace.
    std::optional<std::set<MachineId>> outgoing;
  };

  Answers ask(const Group& group, const cloud::Caller& caller);
  void infer(Group& group, const Document& item, std::string_view permission);

  Client& client_;
  cloud::OptionalCall refreshes_{"autoscaling:DescribeInstanceRefreshes",
                                 "an instance refresh is inferred from what instances were launched from"};
  cloud::OptionalCall node_groups_{"eks:DescribeNodegroup",
                                   "a managed node group's own labels and taints are not seen"};
  // Covers a launch and the usual warm-up between two batches.
  cloud::UpgradeDetector upgrade_detector_{20min};
  std::mutex mutex_;
  std::map<GroupId, Memory> memories_;
};

}  // namespace nodetide::aws
