#include "providers/overrides/budgets.hpp"

#include "messages/model/text.hpp"
#include "providers/overrides/schedules.hpp"

namespace nodetide::overrides {
namespace {

constexpr std::size_t most_budgets = 50;

// The first three are Karpenter's, and mean what they do there.
std::vector<Cause> causes_named(const Field& reason) {
  const std::vector<std::vector<Cause>> meanings{{Cause::Empty},
                                                 {Cause::Underused, Cause::Consolidated},
                                                 {Cause::Expired, Cause::Retired},
                                                 {Cause::Unready},
                                                 {Cause::Consolidated},
                                                 {Cause::Expired},
                                                 {Cause::Retired}};
  return meanings.at(
      reason.choice({"Empty", "Underutilized", "Drifted", "Unready", "Consolidated", "Expired", "Retired"}));
}

NodeBudget read_budget(const Field& field) {
  field.allow_keys({"nodes", "reasons", "schedule", "duration", "timeZone"});
  for (const std::string& key : field.keys()) {
    if (!field[key].present()) field[key].refuse("this is blank; fill it in or remove it");
  }
  std::string amount = field["nodes"].text_or("");
  const bool percent = amount.ends_with('%');
  if (percent) amount.pop_back();
  const std::int64_t nodes = parse_integer(trim(amount)).value_or(-1);
  if (nodes < 0 || nodes > (percent ? 100 : 1'000'000))
    field["nodes"].refuse("expected a number of nodes, or a percentage from 0% to 100%");

  NodeBudget budget{.nodes = static_cast<int>(nodes), .percent = percent, .schedule = read_schedule(field)};
  for (const Field& reason : field["reasons"].items(most_budgets)) {
    for (const Cause cause : causes_named(reason)) budget.reasons.push_back(cause);
  }
  return budget;
}

}  // namespace

std::vector<NodeBudget> read_budgets(const Field& list) {
  if (!list.present()) list.refuse("this is blank; list the budgets, or write [] for none");
  std::vector<NodeBudget> budgets;
  for (const Field& item : list.items(most_budgets)) budgets.push_back(read_budget(item));
  return budgets;
}

}  // namespace nodetide::overrides
