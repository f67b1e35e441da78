#include "messages/protocol/decision.hpp"

#include <fmt/core.h>

namespace nodetide {
namespace {

std::string headline(const Decision& decision) {
  const std::string& group = decision.group.value;
  const std::string node = decision.node.value + (group.empty() ? "" : " of " + group);
  const std::string pod = decision.pods.empty() ? "" : decision.pods.front().id.text();
  const std::string sizes = fmt::format("from {} to {}", decision.from, decision.to);
  switch (decision.act) {
    case Act::Grow:
      return fmt::format("grow {} {}", group, sizes);
    case Act::Grown:
      return fmt::format("{} went {}", group, sizes);
    case Act::RefuseGrowth:
      return fmt::format("no node for {}{}", pod, decision.pods.size() > 1 ? " and others like it" : "");
    case Act::BackOff:
      return "back off " + group;
    case Act::GiveBack:
      return fmt::format("give back machines of {}, {}", group, sizes);
    case Act::GivenBack:
      return fmt::format("gave back machines of {}, {}", group, sizes);
    case Act::DistrustPurchase:
      return fmt::format("buying {} did not help", node);
    case Act::MarkUnneeded:
      return fmt::format("node {} is unneeded", node);
    case Act::KeepNode:
      return "keep node " + node;
    case Act::BeginRemoval:
      return "start removing node " + node;
    case Act::EvictPod:
      return fmt::format("evict {} from node {}", pod, node);
    case Act::EvictionFailed:
      return fmt::format("could not evict {} from node {}", pod, node);
    case Act::RemoveNode:
      return "removed node " + node;
    case Act::UndoRemoval:
      return "stop removing node " + node;
    case Act::TakeUpGroup:
      return "manage " + group;
    case Act::LeaveGroup:
      return fmt::format("leave {} alone", group);
    case Act::HoldRemovals:
      return group.empty() ? "hold all removals" : "hold removals from " + group;
    case Act::ResumeRemovals:
      return group.empty() ? "resume removals" : "resume removals from " + group;
    case Act::Warn:
      return group.empty() ? "warning" : "warning about " + group;
    case Act::RestartActor:
      return "restart an actor";
  }
  return "";
}

}  // namespace

std::string describe(const Decision& decision) {
  std::string line = (decision.advice ? "would " : "") + headline(decision);
  if (!decision.reason.detail.empty()) line += ": " + decision.reason.detail;
  if (decision.reason.until) line += " (until " + format_time(*decision.reason.until) + ")";
  return line;
}

}  // namespace nodetide
