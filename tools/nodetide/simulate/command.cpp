#include "tools/nodetide/simulate/command.hpp"

#include <fmt/core.h>

#include "messages/model/text.hpp"
#include "support/text/file.hpp"
#include "tools/nodetide/report/page.hpp"
#include "tools/nodetide/simulate/scenario/play.hpp"
#include "tools/nodetide/simulate/timeline.hpp"

namespace nodetide {
namespace {

simulated::Bill bill_of(const report::Costs& costs, Duration duration) {
  simulated::Bill bill{.total = costs.text(), .duration = duration};
  for (const auto& [id, cost] : costs.groups) bill.groups[id] = {cost, costs.unrequested.at(id)};
  return bill;
}

}  // namespace

int simulate(const std::vector<std::string>& arguments) {
  bool trace = false;
  bool summary_only = false;
  std::string report_path;
  const std::vector<ExtraFlag> extra{{.name = "trace", .on = &trace},
                                     {.name = "summary", .on = &summary_only},
                                     {.name = "report", .text = &report_path}};
  const std::vector<std::string> files = positional_words(arguments, extra);
  if (files.size() != 1) throw InputError("simulate takes one scenario file: nodetide simulate FILE [flags]");
  simulated::Script script = simulated::read_script(read_file(files.front()), files.front());
  const Options options = parse_flags_over(script.flags, arguments, extra);
  start_logging(options);
  for (const std::string& note : script.notes) fmt::print(stderr, "nodetide: note: {}\n", note);

  simulated::World world(simulated::seed_of(options));
  std::optional<report::ReportFile> report_file;
  if (!report_path.empty()) report_file.emplace(report_path);
  std::unique_ptr<report::RunStatistics> statistics;
  script.setup.push_back({.perform = [&](simulated::World&, simulated::Simulation&) {
    statistics = std::make_unique<report::RunStatistics>(world, world.now() + script.duration);
  }});
  if (!summary_only) {
    simulated::write_timeline(world, trace ? simulated::Detail::Everything : simulated::Detail::Decisions,
                              [](const std::string& line) { fmt::print("{}\n", line); });
  }
  const simulated::Totals totals = simulated::play(script, options, world);
  const report::Account account = statistics->finish();
  fmt::print("{}After {}:\n{}", summary_only ? "" : "\n", format_duration(script.duration),
             simulated::format_totals(totals, bill_of(account.costs, script.duration)));
  if (report_file)
    report_file->write(
        {.title = "Simulation of " + files.front(), .notes = script.notes, .elapsed = true, .real = account});
  return 0;
}

}  // namespace nodetide
