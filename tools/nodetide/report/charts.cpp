#include "tools/nodetide/report/charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace nodetide::report {
namespace {

// The area inside the axes.
struct Plot {
  double left = 0;
  double width = 0;
  double top = 10;
  double height = 0;
  int most_ticks = 0;

  [[nodiscard]] double bottom() const { return top + height; }
  [[nodiscard]] double x_of(std::size_t slice) const {
    return left + (width * static_cast<double>(slice) / slice_count);
  }
};

constexpr Plot wide_plot{.left = 70, .width = 900, .height = 150, .most_ticks = 10};
constexpr Plot small_plot{.left = 34, .width = 262, .height = 84, .most_ticks = 4};

std::string framed(const Plot& plot, std::string_view label, const std::string& content) {
  return fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>)", plot.left + plot.width + 24,
                     plot.bottom() + 24, label, content);
}

Duration tick_step(Duration span, int most_ticks) {
  constexpr auto steps =
      std::to_array<Duration>({1s, 5s, 10s, 30s, 1min, 2min, 5min, 10min, 15min, 30min, 1h, 2h, 3h, 6h, 12h, 24h});
  const auto* found = std::ranges::find_if(steps, [&](Duration step) { return span / step <= most_ticks; });
  return found != steps.end() ? *found : (span / most_ticks / 24h + 1) * 24h;
}

std::string tick_text(const TimeAxis& axis, Time time, Duration step) {
  if (axis.elapsed)
    return step >= 24h ? fmt::format("{}d", (time - axis.start) / 24h) : format_duration(time - axis.start);
  const std::string text = format_time(time);
  if (step >= 1h && time.time_since_epoch() % 24h == 0s) return text.substr(5, 5);
  return text.substr(11, step < 1min ? 8 : 5);
}

std::string time_ticks(const TimeAxis& axis, const Plot& plot) {
  const Duration span = std::max<Duration>(axis.end - axis.start, 1s);
  const Duration step = tick_step(span, plot.most_ticks);
  const Duration past_tick = axis.elapsed ? 0s : axis.start.time_since_epoch() % step;
  std::string svg;
  for (Duration offset = (step - past_tick) % step; offset <= span; offset += step) {
    const double x = plot.left + (plot.width * (std::chrono::duration<double>(offset) / span));
    svg += fmt::format(R"(<path class="grid" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}" class="mid">{4}</text>)",
                       x, plot.top, plot.bottom() + 4, plot.bottom() + 18, tick_text(axis, axis.start + offset, step));
  }
  return svg;
}

// The smallest of 1, 2 or 5 times a power of ten such that four steps reach the value.
std::int64_t level_step(int highest) {
  for (std::int64_t power = 1;; power *= 10) {
    for (const int factor : {1, 2, 5}) {
      if (power * factor * 4 >= highest) return power * factor;
    }
  }
}

std::string steps_of(const Curve& curve, const Plot& plot, double scale) {
  std::string path = fmt::format("M{} {:.1f}", plot.left, plot.bottom() - (curve.front() * scale));
  for (std::size_t slice = 1; slice < slice_count; ++slice) {
    if (curve.at(slice) == curve.at(slice - 1)) continue;
    path += fmt::format("H{:.1f}V{:.1f}", plot.x_of(slice), plot.bottom() - (curve.at(slice) * scale));
  }
  return path + fmt::format("H{}", plot.left + plot.width);
}

// A mark's height grows with the root of its count, so that a single decision still shows beside a burst.
std::string marks_of(const Curve& counts, int most, const Plot& plot, double floor, std::string_view style) {
  std::string path;
  for (std::size_t slice = 0; slice < slice_count; ++slice) {
    if (counts.at(slice) == 0) continue;
    path += fmt::format("M{:.1f} {}v-{:.0f}", plot.x_of(slice) + 1, floor,
                        5 + (11 * std::sqrt(static_cast<double>(counts.at(slice)) / most)));
  }
  return path.empty() ? "" : fmt::format(R"(<path class="marks {}" d="{}"/>)", style, path);
}

}  // namespace

std::string TimeAxis::moment(Time time) const {
  if (!elapsed) return format_time(time).substr(0, 19).replace(10, 1, " ");
  const std::int64_t seconds = std::max<Duration>(time - start, 0s) / 1s;
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string level_chart(const TimeAxis& axis, ChartSize size, std::string_view label, const Curve& real,
                        const Curve* what_if) {
  const Plot& plot = size == ChartSize::Wide ? wide_plot : small_plot;
  const int highest = std::max({1, std::ranges::max(real), what_if != nullptr ? std::ranges::max(*what_if) : 0});
  const std::int64_t step = level_step(highest);
  const std::int64_t ceiling = (highest + step - 1) / step * step;
  const double scale = plot.height / static_cast<double>(ceiling);
  std::string svg = time_ticks(axis, plot);
  for (std::int64_t level = 0; level <= ceiling; level += step) {
    const double y = plot.bottom() - (static_cast<double>(level) * scale);
    svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}h{}"/><text x="{}" y="{:.1f}" class="end">{}</text>)",
                       plot.left, y, plot.width, plot.left - 6, y + 4, level);
  }
  const std::string steps = steps_of(real, plot, scale);
  svg += fmt::format(R"(<path class="area" d="{0}V{1}H{2}Z"/><path class="line real" d="{0}"/>)", steps, plot.bottom(),
                     plot.left);
  if (what_if != nullptr) svg += fmt::format(R"(<path class="line whatif" d="{}"/>)", steps_of(*what_if, plot, scale));
  return framed(plot, label, svg);
}

std::string decision_chart(const TimeAxis& axis, const Account& real, const Account* what_if) {
  constexpr double row = 19;
  const double lane = (what_if != nullptr ? 2 * row : row) + 6;
  Plot plot = wide_plot;
  plot.height = lane * theme_count;
  std::string svg = time_ticks(axis, plot);
  for (std::size_t theme = 0; theme < theme_count; ++theme) {
    const double top = plot.top + (lane * static_cast<double>(theme));
    const Curve& counts = real.decided.at(theme);
    const Curve& others = what_if != nullptr ? what_if->decided.at(theme) : counts;
    const int most = std::max(std::ranges::max(counts), std::ranges::max(others));
    svg += fmt::format(R"(<path class="grid" d="M{} {}h{}"/><text x="{}" y="{}" class="end">{}</text>)", plot.left,
                       top + lane, plot.width, plot.left - 8, top + (lane / 2) + 4, name_of(static_cast<Theme>(theme)));
    svg += marks_of(counts, most, plot, top + row + 2, "real");
    if (what_if != nullptr) svg += marks_of(others, most, plot, top + (2 * row) + 2, "whatif");
  }
  return framed(plot, "Decisions over time", svg);
}

}  // namespace nodetide::report
