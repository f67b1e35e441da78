#include "tools/nodetide/report/figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "messages/model/printable.hpp"

namespace nodetide::report {
namespace {

enum class Unit : std::uint8_t { Count, Amount, Seconds };

struct Figure {
  std::string_view name;
  Unit unit = Unit::Count;
  double value = 0;
};

std::vector<Figure> figures_of(const Account& account, bool priced) {
  const simulated::GroupTotals sum = account.sum();
  const simulated::Totals& totals = account.totals;
  const auto count = [](std::string_view name, std::int64_t value) {
    return Figure{name, Unit::Count, static_cast<double>(value)};
  };
  const auto wait = [](std::string_view name, Duration value) {
    return Figure{name, Unit::Seconds, std::chrono::duration<double>(value).count()};
  };
  std::vector<Figure> figures{{"node-hours", Unit::Amount, sum.node_hours},
                              wait("pod wait, median", totals.median_wait),
                              wait("pod wait, 99th percentile", totals.p99_wait),
                              {"pod-hours unschedulable", Unit::Amount, account.pending_hours},
                              count("pods bound", totals.pods_bound),
                              count("pods pending at the end", totals.pods_pending),
                              count("evictions", totals.evictions),
                              count("nodes added", sum.added),
                              count("nodes removed", sum.removed),
                              count("nodes at the peak", sum.peak),
                              count("nodes at the end", sum.last)};
  if (priced) {
    figures.insert(figures.begin() + 1, {Figure{"cost", Unit::Amount, account.costs.total()},
                                         Figure{"cost unrequested", Unit::Amount, account.costs.total_unrequested()}});
  }
  return figures;
}

std::string in_unit(Unit unit, double value) {
  if (unit == Unit::Seconds) return format_duration(std::llround(value * 10) * 100ms);
  return fmt::format("{:.{}f}", value, unit == Unit::Amount ? 2 : 0);
}

std::string change_in(Unit unit, double from, double to) {
  const std::string amount = in_unit(unit, std::abs(to - from));
  if (amount == in_unit(unit, 0)) return "same";
  std::string text = (to < from ? "-" : "+") + amount;
  if (unit != Unit::Amount || in_unit(unit, from) == in_unit(unit, 0)) return text;
  return fmt::format("{} ({:+.1f}%)", text, (to - from) * 100 / from);
}

simulated::GroupTotals totals_of(const Account* account, const GroupId& id) {
  if (account == nullptr) return {};
  const auto found = account->totals.groups.find(id);
  return found != account->totals.groups.end() ? found->second : simulated::GroupTotals{};
}

bool has_prices(const Account& real, const Account* what_if) {
  return !real.costs.groups.empty() || (what_if != nullptr && !what_if->costs.groups.empty());
}

std::string cost_of(const Account& account, const GroupId& id) {
  const auto found = account.costs.groups.find(id);
  return found != account.costs.groups.end() ? in_unit(Unit::Amount, found->second) : "-";
}

void add_costs(Table& table, const Account& real, const Account* what_if) {
  table.front().emplace_back("cost");
  for (std::size_t row = 1; row < table.size(); ++row) {
    const GroupId id(table[row].front());
    table[row].push_back(cost_of(real, id) + (what_if != nullptr ? " / " + cost_of(*what_if, id) : ""));
  }
}

}  // namespace

Table summary_table(const Account& real, const Account* what_if) {
  Table table{what_if != nullptr ? Table::value_type{"", "recorded", "what if", "change"}
                                 : Table::value_type{"", "whole run"}};
  const bool priced = has_prices(real, what_if);
  const std::vector<Figure> others = figures_of(what_if != nullptr ? *what_if : real, priced);
  for (const Figure& figure : figures_of(real, priced)) {
    const double other = others.at(table.size() - 1).value;
    table.push_back({std::string(figure.name), in_unit(figure.unit, figure.value)});
    if (what_if == nullptr) continue;
    table.back().push_back(in_unit(figure.unit, other));
    table.back().push_back(change_in(figure.unit, figure.value, other));
  }
  return table;
}

std::string cost_caveat(const Account& real, const Account* what_if) {
  const double hours = std::max(real.costs.unpriced_hours, what_if != nullptr ? what_if->costs.unpriced_hours : 0);
  if (!has_prices(real, what_if) || hours < 0.005) return {};
  return "Some nodes have no price, and the cost leaves them out.";
}

std::vector<GroupId> groups_by_interest(const Account& real, const Account* what_if) {
  std::set<std::tuple<std::int64_t, int, double, GroupId>> ranked;
  for (const Account* account : {&real, what_if != nullptr ? what_if : &real}) {
    for (const auto& [id, unused] : account->totals.groups) {
      const simulated::GroupTotals one = totals_of(&real, id);
      const simulated::GroupTotals other = what_if != nullptr ? totals_of(what_if, id) : one;
      ranked.emplace(-std::llround(std::abs(one.node_hours - other.node_hours) * 100), -(one.added + one.removed),
                     -one.node_hours, id);
    }
  }
  std::vector<GroupId> ids;
  ids.reserve(ranked.size());
  for (const auto& entry : ranked) ids.push_back(std::get<GroupId>(entry));
  return ids;
}

Table group_table(const Account& real, const Account* what_if) {
  Table table{what_if != nullptr
                  ? Table::value_type{"group", "peak", "added", "removed", "node-hours", "change"}
                  : Table::value_type{"group", "start", "peak", "end", "added", "removed", "node-hours"}};
  for (const GroupId& id : groups_by_interest(real, what_if)) {
    const simulated::GroupTotals one = totals_of(&real, id);
    if (what_if == nullptr) {
      table.push_back({id.value});
      for (const int count : {one.first, one.peak, one.last, one.added, one.removed}) {
        table.back().push_back(std::to_string(count));
      }
      table.back().push_back(in_unit(Unit::Amount, one.node_hours));
      continue;
    }
    const simulated::GroupTotals other = totals_of(what_if, id);
    const auto both = [](int from, int to) { return fmt::format("{} / {}", from, to); };
    table.push_back({id.value, both(one.peak, other.peak), both(one.added, other.added),
                     both(one.removed, other.removed), fmt::format("{:.2f} / {:.2f}", one.node_hours, other.node_hours),
                     change_in(Unit::Amount, one.node_hours, other.node_hours)});
  }
  if (has_prices(real, what_if)) add_costs(table, real, what_if);
  return table;
}

std::string format_table(const Table& table) {
  std::vector<std::size_t> widths;
  for (const auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const auto& row : table) {
    text += fmt::format("{:<{}}", printable(row.at(0)), widths.at(0));
    for (std::size_t column = 1; column < row.size(); ++column)
      text += fmt::format("  {:>{}}", row[column], widths[column]);
    text += '\n';
  }
  return text;
}

}  // namespace nodetide::report
