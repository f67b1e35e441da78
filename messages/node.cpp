#include "messages/node.hpp"

namespace nodetide {
namespace {

void set_timed_taint(std::vector<Taint>& taints, std::string_view key, TaintEffect effect, std::optional<Time> since) {
  std::erase_if(taints, [&](const Taint& taint) { return taint.key == key; });
  if (!since) return;
  const auto seconds = std::chrono::floor<std::chrono::seconds>(since->time_since_epoch());
  taints.push_back({std::string(key), std::to_string(seconds.count()), effect});
}

}  // namespace

void apply_marks(Node& node, const NodeMarks& marks) {
  node.marks = marks;
  set_timed_taint(node.taints, candidate_taint_key, TaintEffect::PreferNoSchedule, marks.candidate_taint);
  set_timed_taint(node.taints, deletion_taint_key, TaintEffect::NoSchedule, marks.deletion_taint);
}

}  // namespace nodetide
