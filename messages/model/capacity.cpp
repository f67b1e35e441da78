#include "messages/model/capacity.hpp"
#include "messages/model/printable.hpp"

#include <algorithm>

namespace nodetide {

const StatusCondition* find_condition(const StatusConditions& conditions, std::string_view type) {
  const auto found = std::ranges::find(conditions, type, &StatusCondition::type);
  return found != conditions.end() ? &*found : nullptr;
}

bool is_true(const StatusConditions& conditions, std::string_view type) {
  const StatusCondition* condition = find_condition(conditions, type);
  return condition != nullptr && condition->status == "True";
}

void set_condition(StatusConditions& conditions, std::string_view type, bool holds, std::string_view reason,
                   std::string message, Time now) {
  // The API limits its length, and it must read back as it was written.
  constexpr std::size_t longest_message = 1000;
  message = printable(message.substr(0, longest_message));
  const auto found = std::ranges::find(conditions, type, &StatusCondition::type);
  StatusCondition& condition = found != conditions.end() ? *found : conditions.emplace_back();
  const std::string status = holds ? "True" : "False";
  const Time since = condition.status == status ? condition.since : Time(std::chrono::floor<std::chrono::seconds>(now));
  condition = {std::string(type), status, std::string(reason), std::move(message), since};
}

}  // namespace nodetide
