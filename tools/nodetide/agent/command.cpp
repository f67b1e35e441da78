#include "tools/nodetide/agent/command.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "messages/model/printable.hpp"
#include "support/text/file.hpp"
#include "tools/nodetide/flags/help.hpp"
#include "tools/nodetide/flags/values.hpp"
#include "tools/nodetide/fleet/command_line.hpp"
#include "tools/nodetide/fleet/live.hpp"
#include "tools/nodetide/fleet/simulated/paced_cluster.hpp"
#include "tools/nodetide/run/command.hpp"
#include "tools/nodetide/run/setup.hpp"
#include "tools/nodetide/run/validate.hpp"
#include "tools/nodetide/simulate/timeline.hpp"

namespace nodetide {
namespace {

constexpr std::size_t most_cluster_labels = 64;

struct AgentFlags {
  nats::Options nats;
  std::vector<std::string> labels;
  std::string fallback_after = "1m";
  std::string scenario;
};

Labels read_cluster_labels(const std::vector<std::string>& lists) {
  Labels labels;
  const std::string all = join(lists, ",");
  for (const std::string_view label : split_list(all)) {
    const std::size_t equals = label.find('=');
    const std::string key(trim(label.substr(0, equals)));
    if (equals == std::string_view::npos || key.empty() || labels.contains(key) || label.size() > 400) {
      throw InputError(fmt::format("--cluster-labels has '{}'; write KEY=VALUE,KEY=VALUE with each key once",
                                   printable(label.substr(0, 100))));
    }
    labels[key] = trim(label.substr(equals + 1));
  }
  if (labels.size() > most_cluster_labels) {
    throw InputError(fmt::format("--cluster-labels has more than {} labels", most_cluster_labels));
  }
  return labels;
}

fleet::AgentOptions agent_options(const Options& options, const AgentFlags& own, Settings settings) {
  const std::string& name = options.provider.cluster_name;
  if (!fleet::is_valid_name(name)) {
    throw InputError(fmt::format(
        "--cluster-name={}: an agent needs a name of up to {} letters, digits, '-', '_' and '.', which begins with a "
        "letter or a digit and which no other cluster of the fleet has",
        printable(name), fleet::longest_name));
  }
  fleet::AgentOptions agent{.cluster = fleet::ClusterName(name),
                            .labels = read_cluster_labels(own.labels),
                            .settings = std::move(settings),
                            .limits = options.limits,
                            .seed = options.seed.value_or(fleet::random_seed()),
                            .identity = fleet::random_seed()};
  try {
    agent.fallback_after = flags::read_duration(own.fallback_after);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--local-fallback-after={}: {}", printable(own.fallback_after), error.what()));
  }
  return agent;
}

int play_for_hubs(simulated::Script script, const fleet::AgentOptions& agent, const nats::Options& nats) {
  simulated::World world(agent.seed);
  simulated::write_timeline(world, simulated::Detail::Decisions, [&](const std::string& line) {
    fmt::print("{} {}\n", agent.cluster.value, line);
    static_cast<void>(std::fflush(stdout));
  });
  const Duration duration = script.duration;
  fleet::PacedCluster(world, std::move(script), agent, nats).run_until([] { return false; }, duration);
  return 0;
}

}  // namespace

int run_agent(const std::vector<std::string>& arguments) {
  AgentFlags own;
  const std::vector<ExtraFlag> extra =
      with_nats_flags(own.nats, {{.name = "cluster-labels", .texts = &own.labels},
                                 {.name = "local-fallback-after", .text = &own.fallback_after},
                                 {.name = "simulate", .text = &own.scenario}});
  Options options = parse_flags(arguments, extra);
  const bool playing = !own.scenario.empty();
  simulated::Script script;
  if (playing) {
    script = simulated::read_script(read_file(own.scenario), own.scenario);
    own.labels.clear();
    options = parse_flags_over(script.flags, arguments, extra);
    options.warnings.insert(options.warnings.end(), script.notes.begin(), script.notes.end());
  } else {
    require_provider(options);
  }
  judge_words(options);
  const fleet::AgentOptions agent =
      agent_options(options, own, playing ? options.settings : settings_for_this_process(options));
  nats::check_options(own.nats);

  if (options.validate) {
    const std::vector<std::string> files = playing ? std::vector<std::string>() : check_local_files(options);
    fmt::print("{}The flags are valid. Nothing was contacted.\n", flags::flags_review(options));
    for (const std::string& line : files) fmt::print("  {}\n", line);
    return 0;
  }
  start_logging(options);
  return playing ? play_for_hubs(std::move(script), agent, own.nats) : run_for_hubs(options, agent, own.nats);
}

}  // namespace nodetide
