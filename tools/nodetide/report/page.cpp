#include "tools/nodetide/report/page.hpp"

#include <fmt/core.h>

#include <utility>

#include "messages/model/printable.hpp"
#include "messages/model/text.hpp"
#include "tools/nodetide/report/charts.hpp"
#include "tools/nodetide/report/figures.hpp"

namespace nodetide::report {
namespace {

constexpr std::size_t most_group_charts = 18;
constexpr std::size_t most_group_rows = 500;
constexpr std::size_t longest_text_bytes = 500;

constexpr std::string_view page_head = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --paper: #fff; --ink: #1b2330; --faint: #5b6676; --rule: #e1e5eb;
  --real: #1f6fc5; --whatif: #c75400; --trouble: #b3261e }
@media (prefers-color-scheme: dark) { :root { --paper: #14181f; --ink: #e3e8ef; --faint: #9aa5b4; --rule: #2b333f;
  --real: #6cb2ff; --whatif: #ffa657; --trouble: #ff8a80 } }
body { margin: 0 auto; padding: 24px 20px 48px; max-width: 1000px; background: var(--paper); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif }
h1 { font-size: 24px; margin: 0 0 6px; overflow-wrap: anywhere }
h2 { font-size: 17px; margin: 30px 0 6px; display: flex; flex-wrap: wrap; gap: 0 16px; align-items: baseline }
h2 span:first-child { flex: 1 }
p { margin: 3px 0; color: var(--faint); overflow-wrap: anywhere }
.key { font-size: 13px; font-weight: 400; color: var(--faint) }
.key::before { content: ""; display: inline-block; width: 22px; margin: 0 6px 4px 0; border-top: 2px solid var(--real) }
.key.whatif::before { border-top: 2px dashed var(--whatif) }
.scroll { overflow-x: auto }
.scroll > svg { min-width: 720px }
svg { display: block; width: 100% }
text { font-size: 12px; fill: var(--faint) }
.mid { text-anchor: middle }
.end { text-anchor: end }
.grid { stroke: var(--rule) }
.area { fill: var(--real); opacity: .12 }
.line, .marks { fill: none; stroke-width: 2; stroke: var(--real) }
path.whatif { stroke: var(--whatif) }
.line.whatif { stroke-dasharray: 5 3 }
.groups { display: grid; grid-template-columns: repeat(auto-fill, minmax(290px, 1fr)); gap: 12px 20px; margin: 8px 0 }
figure { margin: 0; align-self: end }
figcaption { font-size: 13px; overflow-wrap: anywhere }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: 4px 0 4px 28px; border-bottom: 1px solid var(--rule); text-align: right; white-space: nowrap;
  vertical-align: top }
th { color: var(--faint); font-weight: 500 }
tr > :first-child { padding-left: 0; text-align: left }
.log { width: 100% }
.log td, .log th { text-align: left }
.log td:first-child { color: var(--faint); width: 1% }
.log td:last-child { white-space: normal; overflow-wrap: anywhere; width: 100%; min-width: 280px }
.log .Trouble { color: var(--trouble) }
.log .Other { color: var(--faint) }
small { white-space: nowrap }
summary { cursor: pointer; margin: 10px 0 4px; font-weight: 500 }
</style>
)";

std::string as_html(std::string_view text) {
  std::size_t size = std::min(text.size(), longest_text_bytes);
  // A cut must not fall inside a character.
  while (size > 0 && size < text.size() && (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80U) --size;
  std::string html;
  for (const char c : text.substr(0, size)) {
    if (std::string_view("<>&\"'").find(c) != std::string_view::npos) {
      html += fmt::format("&#{};", static_cast<int>(c));
    } else {
      html += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return printable(html) + (size < text.size() ? "&hellip;" : "");
}

std::string scrolling(const std::string& html) { return "<div class=\"scroll\">" + html + "</div>\n"; }

std::string table_html(const Table& table) {
  std::string html = "<table>";
  for (std::size_t row = 0; row < std::min(table.size(), most_group_rows + 1); ++row) {
    html += "<tr>";
    for (const std::string& cell : table[row])
      html += fmt::format("<{0}>{1}</{0}>", row == 0 ? "th" : "td", as_html(cell));
    html += "</tr>\n";
  }
  return scrolling(html + "</table>");
}

std::string decision_log(const TimeAxis& axis, const Account& account, std::string_view title, bool open) {
  const std::int64_t count = std::ssize(account.decisions) + account.decisions_left_out;
  if (count == 0) return fmt::format("<p>{}: no decisions.</p>\n", title);
  std::string html = "<table class=\"log\"><tr><th>time</th><th>cause</th><th>decision</th></tr>\n";
  for (std::size_t index = 0; index < account.decisions.size(); ++index) {
    if (index == decisions_kept && account.decisions_left_out > 0) {
      html += fmt::format("<tr><td>&hellip;</td><td></td><td><b>{} left out here.</b></td></tr>\n",
                          counted(account.decisions_left_out, "decision"));
    }
    Decision decision = account.decisions[index];
    const std::optional<Time> until = std::exchange(decision.reason.until, std::nullopt);
    html += fmt::format(
        "<tr class=\"{}\"><td>{}</td><td>{}</td><td>{}{}</td></tr>\n", name_of(theme_of(decision.act)),
        axis.moment(decision.time), decision.reason.cause == Cause::None ? "" : name_of(decision.reason.cause),
        as_html(describe(decision)), until ? " <small>(until " + axis.moment(*until) + ")</small>" : "");
  }
  return fmt::format("<details{}><summary>{}: {}</summary>{}</details>\n", open ? " open" : "", title,
                     counted(count, "decision"), scrolling(html + "</table>"));
}

const Curve& curve_of(const Account& account, const GroupId& id) {
  static constexpr Curve flat{};
  const auto found = account.groups.find(id);
  return found != account.groups.end() ? found->second : flat;
}

std::string group_section(const TimeAxis& axis, const Account& real, const Account* what_if) {
  const std::vector<GroupId> ids = groups_by_interest(real, what_if);
  if (ids.empty()) return "<p>There are no node groups.</p>\n";
  std::string html;
  if (ids.size() > most_group_charts) {
    html += fmt::format("<p>The {} of {} groups that {} most.</p>\n", most_group_charts, ids.size(),
                        what_if != nullptr ? "differ" : "changed");
  }
  html += "<div class=\"groups\">";
  for (std::size_t index = 0; index < std::min(ids.size(), most_group_charts); ++index) {
    html += fmt::format("<figure><figcaption>{}</figcaption>{}</figure>\n", as_html(ids[index].value),
                        level_chart(axis, ChartSize::Small, "The group's nodes over time", curve_of(real, ids[index]),
                                    what_if != nullptr ? &curve_of(*what_if, ids[index]) : nullptr));
  }
  return html + fmt::format("</div><details{}><summary>Figures for {}{}</summary>{}</details>\n",
                            ids.size() <= most_group_charts ? " open" : "",
                            counted(static_cast<std::int64_t>(std::min(ids.size(), most_group_rows)), "group"),
                            what_if != nullptr ? ", as recorded / what if" : "",
                            table_html(group_table(real, what_if)));
}

}  // namespace

std::string render(const Report& report) {
  const Account& real = report.real;
  const Account* what_if = report.what_if ? &*report.what_if : nullptr;
  const TimeAxis axis{real.start, real.end, report.elapsed};
  const auto heading = [&](std::string_view text) {
    return fmt::format(
        "<h2><span>{}</span>{}</h2>\n", text,
        what_if != nullptr ? R"(<span class="key">recorded</span><span class="key whatif">what if</span>)" : "");
  };
  const auto chart = [&](std::string_view title, Curve Account::* curve) {
    return heading(title) + scrolling(level_chart(axis, ChartSize::Wide, title, real.*curve,
                                                  what_if != nullptr ? &(what_if->*curve) : nullptr));
  };

  std::string html =
      fmt::format("{0}<title>{1}</title>\n<h1>{1}</h1>\n<p>{2}{3}.</p>\n", page_head, as_html(report.title),
                  format_duration(std::chrono::round<std::chrono::seconds>(real.end - real.start)),
                  report.elapsed ? " of simulated time" : " from " + axis.moment(real.start) + " UTC");
  for (const std::string& note : report.notes) html += "<p>" + as_html(note) + "</p>\n";
  html += "<h2>Summary</h2>\n" + table_html(summary_table(real, what_if));
  if (const std::string caveat = cost_caveat(real, what_if); !caveat.empty()) html += "<p>" + caveat + "</p>\n";
  html += chart("Nodes in all groups", &Account::nodes) + chart("Pending pods", &Account::pending);
  html += heading("Decisions over time") + scrolling(decision_chart(axis, real, what_if));
  html += heading("Group sizes") + group_section(axis, real, what_if);
  html += "<h2>Decisions and their reasons</h2>\n";
  if (what_if != nullptr) html += decision_log(axis, *what_if, "What if", true);
  html += decision_log(axis, real, what_if != nullptr ? "Recorded" : "This run", what_if == nullptr);
  return html + "</html>\n";
}

}  // namespace nodetide::report
