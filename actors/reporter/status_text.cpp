#include "actors/reporter/status_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace nodetide {
namespace {

// Plain where YAML reads it back as the same string, as upstream's output is; quoted otherwise.
std::string yaml_scalar(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '/' || c == '-' || c == '_' || c == '.';
  };
  const bool word = text.size() > 5 && std::isalpha(static_cast<unsigned char>(text.front())) != 0;
  if (word && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string quoted = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return quoted + "\"";
}

std::string error_message(std::string text) {
  constexpr std::string_view ending = "<truncated>";
  constexpr std::size_t longest = 500;
  if (text.size() <= longest) return text;
  std::size_t cut = longest - ending.size();
  while ((static_cast<unsigned char>(text[cut]) & 0xc0U) == 0x80U && cut > 0) --cut;
  return text.substr(0, cut) + std::string(ending);
}

class StatusWriter {
 public:
  using Condition = StatusText::Condition;

  explicit StatusWriter(Time now) : now_(now) {}

  void health(Condition& condition, bool healthy, const NodeCounts& counts, const std::string& more) {
    std::string body = fmt::format(
        "    nodeCounts:\n      registered:\n        total: {}\n        ready: {}\n        notStarted: {}\n",
        counts.registered(), counts.ready, counts.starting);
    if (counts.leaving > 0) body += fmt::format("        beingDeleted: {}\n", counts.leaving);
    body += fmt::format(
        "        unready:\n          total: {}\n          resourceUnready: 0\n      longUnregistered: {}\n      "
        "unregistered: {}\n",
        counts.unready, counts.overdue + counts.missing, counts.booting);
    section(condition, "health", healthy ? ConditionStatus::Healthy : ConditionStatus::Unhealthy, body + more);
  }

  void scale_down(Condition& condition, int candidates) {
    section(condition, "scaleDown", candidates > 0 ? ConditionStatus::CandidatesPresent : ConditionStatus::NoCandidates,
            candidates > 0 ? fmt::format("    candidates: {}\n", candidates) : "");
  }

  void group(StatusText::Conditions& conditions, const GroupSummary& summary) {
    text += "- name: " + yaml_scalar(summary.id.value) + "\n";
    health(conditions.health, summary.healthy, summary.counts,
           fmt::format("    cloudProviderTarget: {}\n    minSize: {}\n    maxSize: {}\n", summary.target,
                       summary.min_size, summary.max_size));
    if (summary.arriving > 0) {
      section(conditions.scale_up, "scaleUp", ConditionStatus::InProgress, "");
    } else if (!summary.healthy) {
      section(conditions.scale_up, "scaleUp", ConditionStatus::Unhealthy, "");
    } else if (summary.backoff) {
      section(conditions.scale_up, "scaleUp", ConditionStatus::Backoff,
              fmt::format("    backoffInfo:\n      errorCode: {}\n      errorMessage: {}\n",
                          failure_label(summary.backoff->cause), yaml_scalar(error_message(summary.backoff->detail))));
    } else {
      section(conditions.scale_up, "scaleUp", ConditionStatus::NoActivity, "");
    }
    scale_down(conditions.scale_down, summary.unneeded);
  }

  void section(Condition& condition, std::string_view name, ConditionStatus status, const std::string& body) {
    if (condition.status != status) condition = {status, now_};
    text += fmt::format("  {}:\n    status: {}\n{}    lastProbeTime: \"{}\"\n    lastTransitionTime: \"{}\"\n", name,
                        name_of(status), body, format_time(now_), format_time(condition.since));
  }

  std::string text;

 private:
  Time now_;
};

}  // namespace

std::string go_time(Time time) {
  std::string text = format_time(time, 9);
  text[text.find('T')] = ' ';
  text.erase(text.find_last_not_of("0Z") + 1);
  if (text.ends_with('.')) text.pop_back();
  return text + " +0000 UTC";
}

std::string StatusText::render(const Overview& overview, Time now) {
  StatusWriter writer(now);
  int arriving = 0;
  int unneeded = 0;
  for (const GroupSummary& group : overview.groups) {
    arriving += group.arriving;
    unneeded += group.unneeded;
  }
  writer.text = "time: " + go_time(now) + "\nautoscalerStatus: Running\n";
  if (overview.removal_hold)
    writer.text += "message: " + yaml_scalar("No removals: " + overview.removal_hold->detail) + "\n";
  writer.text += "clusterWide:\n";
  writer.health(cluster.health, overview.healthy, overview.counts, "");
  writer.section(cluster.scale_up, "scaleUp", arriving > 0 ? ConditionStatus::InProgress : ConditionStatus::NoActivity,
                 "");
  writer.scale_down(cluster.scale_down, unneeded);
  if (!overview.groups.empty()) writer.text += "nodeGroups:\n";
  // Built anew, so that groups that have gone are forgotten.
  std::map<GroupId, Conditions> before = std::exchange(groups, {});
  for (const GroupSummary& group : overview.groups) writer.group(groups[group.id] = before[group.id], group);
  return std::move(writer.text);
}

}  // namespace nodetide
