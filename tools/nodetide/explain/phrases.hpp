#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "messages/protocol/overview.hpp"

namespace nodetide::explain {

// Each group's id after its last slash, or the whole id if another ends in the same way.
class ShortNames {
 public:
  explicit ShortNames(const Overview& overview);
  [[nodiscard]] std::string of(const GroupId& group) const;

 private:
  std::map<std::string, int> uses_;
};

// Null if there is none.
const GroupSummary* find_group(const Overview& overview, const GroupId& id);

// What blocks the group's scale-up or scale-down now, including its size bounds. The most important comes first.
std::vector<Reason> scale_up_blockers(const Overview& overview, const GroupSummary& group);
std::vector<Reason> scale_down_blockers(const Overview& overview, const GroupSummary& group);

// The first few, and how many more there are.
std::string some_of(std::vector<std::string> names);
// To the second, and never negative: "4m12s".
std::string span(Duration duration);
// A sentence that says when the reason lapses.
std::string lapse(const Reason& reason, Time now);
// Lines of aligned cells, from rows of equal length.
std::string columns(const std::vector<std::vector<std::string>>& rows);
// "4 cpu, 16Gi memory".
std::string describe_resources(const Resources& resources);

}  // namespace nodetide::explain
