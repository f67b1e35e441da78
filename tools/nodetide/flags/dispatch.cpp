#include "tools/nodetide/flags/dispatch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <exception>

#include "messages/model/text.hpp"
#include "tools/nodetide/flags/help.hpp"
#include "tools/nodetide/flags/values.hpp"

namespace nodetide::flags {
namespace {

using Arguments = std::vector<std::string>;

bool mentions(const Arguments& arguments, std::string_view flag) {
  const auto end = std::ranges::find(arguments, "--");
  return std::find(arguments.begin(), end, flag) != end;
}

bool wants_help(const Arguments& arguments) { return mentions(arguments, "--help") || mentions(arguments, "-h"); }

std::string usage_entry(std::string_view form, std::string_view about) {
  return fmt::format("  nodetide {}\n      {}.\n", form, about);
}

std::string usage_entry(const Subcommand& subcommand) {
  return usage_entry(fmt::format("{} {}", subcommand.name, subcommand.usage), subcommand.about);
}

int print_help(const Program& program) {
  std::string usage = usage_entry("--cloud-provider=clusterapi [flags]", "Scale a cluster");
  for (const Subcommand& subcommand : program.subcommands) usage += usage_entry(subcommand);
  usage += usage_entry("--help | --version", "Print this text, or the version");
  fmt::print(
      "nodetide adds Kubernetes nodes for pending pods and removes the nodes that are not needed.\n"
      "It takes the flags of the Cluster Autoscaler (\"upstream\"), as --name=value.\n\nUsage:\n{}{}",
      usage, flags_help());
  return 0;
}

int run_subcommand(const Program& program, const std::string& name, const Arguments& arguments) {
  const auto found = std::ranges::find(program.subcommands, name, &Subcommand::name);
  if (found == program.subcommands.end()) {
    Arguments names{"help", "version"};
    for (const Subcommand& subcommand : program.subcommands) names.emplace_back(subcommand.name);
    const std::optional<std::string> guess = nearest(name, names);
    throw InputError(fmt::format("unknown subcommand '{}'; {}", name,
                                 guess ? "did you mean " + *guess + "?" : "see nodetide --help"));
  }
  if (!wants_help(arguments)) return found->run(arguments);
  fmt::print("Usage:\n{}\nnodetide --help lists the flags.\n", usage_entry(*found));
  return 0;
}

int run_autoscaler(const Program& program, const Arguments& arguments) {
  // Ignoring this word would start to scale a real cluster when something harmless was meant.
  for (const std::string& word : positional_words(arguments)) {
    if (std::ranges::find(program.subcommands, word, &Subcommand::name) == program.subcommands.end()) continue;
    throw InputError(fmt::format("a subcommand comes before the flags; write nodetide {} ...", word));
  }
  Options options = parse_flags(arguments);
  for (const std::string& word : options.words) options.warnings.push_back(ignored_word(word));
  require_provider(options);
  if (!options.validate) {
    start_logging(options);
    return program.run(options);
  }
  const Arguments files = program.check_files(options);
  fmt::print("{}The flags are valid. Nothing was contacted.\n", flags_review(options));
  for (const std::string& line : files) fmt::print("  {}\n", line);
  return 0;
}

int choose_action(const Program& program, const Arguments& arguments) {
  const std::string first = arguments.empty() ? "" : arguments.front();
  if (first == "version" || mentions(arguments, "--version")) {
    fmt::print("nodetide {}\n", NODETIDE_VERSION);
    return 0;
  }
  if (first == "help") return print_help(program);
  if (!first.empty() && !first.starts_with('-')) {
    return run_subcommand(program, first, {arguments.begin() + 1, arguments.end()});
  }
  return wants_help(arguments) ? print_help(program) : run_autoscaler(program, arguments);
}

}  // namespace

int dispatch(const Program& program, const Arguments& arguments) {
  try {
    return choose_action(program, arguments);
  } catch (const InputError& error) {
    fmt::print(stderr, "nodetide: {}\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    log::error(error.what());
    return 1;
  }
}

}  // namespace nodetide::flags
