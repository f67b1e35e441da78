#include "tools/nodetide/explain/phrases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/text.hpp"

namespace nodetide::explain {
namespace {

constexpr std::size_t most_names_offered = 10;

std::string last_part(const GroupId& group) { return group.value.substr(group.value.rfind('/') + 1); }

void add_bar(std::vector<Reason>& bars, const std::optional<Reason>& bar) {
  if (bar && std::ranges::find(bars, bar->cause, &Reason::cause) == bars.end()) bars.push_back(*bar);
}

}  // namespace

ShortNames::ShortNames(const Overview& overview) {
  for (const GroupSummary& group : overview.groups) ++uses_[last_part(group.id)];
}

std::string ShortNames::of(const GroupId& group) const {
  const auto found = uses_.find(last_part(group));
  return found != uses_.end() && found->second == 1 && !found->first.empty() ? found->first : group.value;
}

const GroupSummary* find_group(const Overview& overview, const GroupId& id) {
  const auto found = std::ranges::lower_bound(overview.groups, id, {}, &GroupSummary::id);
  return found != overview.groups.end() && found->id == id ? &*found : nullptr;
}

std::vector<Reason> scale_up_blockers(const Overview& overview, const GroupSummary& group) {
  std::vector<Reason> bars;
  add_bar(bars, overview.scale_up_hold);
  add_bar(bars, group.scale_up_hold);
  if (group.target >= group.max_size)
    add_bar(bars, Reason{Cause::GroupAtMaximum, fmt::format("it is at its maximum size of {}", group.max_size)});
  if (!group.offers) add_bar(bars, Reason{Cause::NoTemplate, "what its nodes offer is not known"});
  return bars;
}

std::vector<Reason> scale_down_blockers(const Overview& overview, const GroupSummary& group) {
  std::vector<Reason> bars;
  add_bar(bars, overview.removal_hold);
  add_bar(bars, group.scale_down_hold);
  add_bar(bars, group.cooldown);
  if (group.target <= group.min_size && group.target > 0)
    add_bar(bars, Reason{Cause::GroupAtMinimum, fmt::format("it has no more than its minimum of {}", group.min_size)});
  return bars;
}

std::string some_of(std::vector<std::string> names) {
  const std::size_t left_out = names.size() - std::min(names.size(), most_names_offered);
  names.resize(names.size() - left_out);
  return join(names, ", ") + (left_out > 0 ? fmt::format(" and {} more", left_out) : "");
}

std::string span(Duration duration) {
  return format_duration(std::chrono::round<std::chrono::seconds>(std::max(duration, Duration{})));
}

std::string lapse(const Reason& reason, Time now) {
  // A dropped connection mends itself, but a missing permission does not, and the reason does not tell which it is.
  if (!reason.until && reason.cause == Cause::StaleView) return "This lasts until nodetide can see the cluster again.";
  if (!reason.until && reason.cause == Cause::BeingRemoved) return "This is under way.";
  if (!reason.until)
    return passes_by_itself(reason.cause) ? "This should pass by itself, at no set time." : "This has no time limit.";
  if (*reason.until <= now) return "This is due to be looked at again now.";
  return fmt::format("This {} in {}, at {}.", reason.cause == Cause::NoPlaceForPod ? "is checked again" : "lapses",
                     span(*reason.until - now), format_time(*reason.until));
}

std::string describe_resources(const Resources& resources) {
  std::vector<std::string> amounts;
  resources.for_each([&](std::string_view name, std::int64_t amount) {
    amounts.push_back(fmt::format("{} {}", format_amount(name, amount), name));
  });
  return amounts.empty() ? "nothing" : join(amounts, ", ");
}

}  // namespace nodetide::explain
