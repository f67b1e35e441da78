#include "messages/model/node.hpp"

namespace nodetide {
namespace {

void set_timed_taint(std::vector<Taint>& taints, std::string_view key, TaintEffect effect, std::optional<Time> since) {
  std::erase_if(taints, [&](const Taint& taint) { return taint.key == key; });
  if (!since) return;
  const auto seconds = std::chrono::floor<std::chrono::seconds>(since->time_since_epoch());
  taints.push_back({std::string(key), std::to_string(seconds.count()), effect});
}

}  // namespace

std::optional<Reason> removal_ban(const Node& node) {
  if (node.scale_down_disabled) return Reason{Cause::OptedOut, "it is annotated scale-down-disabled"};
  if (node.do_not_disrupt) return Reason{Cause::OptedOut, "it is annotated karpenter.sh/do-not-disrupt"};
  if (node.unsupported) return Reason{Cause::NotUnderstood, node.unsupported.why()};
  return std::nullopt;
}

void apply_marks(Node& node, const NodeMarks& marks) {
  node.marks = marks;
  set_timed_taint(node.taints, candidate_taint_key, TaintEffect::PreferNoSchedule, marks.candidate_taint);
  set_timed_taint(node.taints, deletion_taint_key, TaintEffect::NoSchedule, marks.deletion_taint);
}

}  // namespace nodetide
