#pragma once

#include <string>
#include <string_view>

#include "tools/nodetide/report/run_statistics.hpp"

// Inline SVG. Nothing here takes text from the cluster.
namespace nodetide::report {

struct TimeAxis {
  Time start;
  Time end;
  // Shows the time since the start, and not the time of day.
  bool elapsed = false;

  // To the second.
  [[nodiscard]] std::string moment(Time time) const;
};

enum class ChartSize : std::uint8_t { Wide, Small };

// `label` is for screen readers. `what_if` may be null.
std::string level_chart(const TimeAxis& axis, ChartSize size, std::string_view label, const Curve& real,
                        const Curve* what_if);
// One lane for each theme and run, with a mark wherever something was decided.
std::string decision_chart(const TimeAxis& axis, const Account& real, const Account* what_if);

}  // namespace nodetide::report
