#include "tools/nodetide/import/command.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "messages/model/printable.hpp"
#include "messages/model/text.hpp"
#include "tools/nodetide/import/import.hpp"

namespace nodetide {
namespace {

Duration import_duration(std::string_view flag, const std::string& text, Duration longest) {
  const std::optional<Duration> duration = parse_duration(trim(text));
  if (!duration || *duration < 0s || *duration > longest) {
    throw InputError(
        fmt::format("--{}={}: give a duration such as 90s, up to {}", flag, text, format_duration(longest)));
  }
  return *duration;
}

}  // namespace

int import_files(const std::vector<std::string>& arguments) {
  importer::ImportOptions wishes;
  std::string output;
  std::string boot_time;
  std::string duration;
  const Options options = parse_flags(arguments, {{.name = "output", .letter = 'o', .text = &output},
                                                  {.name = "group-label", .text = &wishes.group_label},
                                                  {.name = "boot-time", .text = &boot_time},
                                                  {.name = "duration", .text = &duration}});
  if (options.words.empty() || output.empty()) {
    throw InputError(
        "import takes kubectl's output and a name for the recording: nodetide import FILE... --output=OUT");
  }
  std::error_code ignored;
  if (std::filesystem::exists(output, ignored)) {
    throw InputError(fmt::format("--output={}: this file exists; remove it, or choose another name", output));
  }
  start_logging(options);
  wishes.cluster_api = clusterapi::read_options(options.provider.discovery);
  wishes.group_config_map = {options.namespace_name, options.group_config_map};
  wishes.bounds = options.provider.nodes;
  if (!boot_time.empty()) wishes.boot_time = import_duration("boot-time", boot_time, 10min);
  if (!duration.empty()) wishes.duration = import_duration("duration", duration, 24h * 31);

  importer::Intake intake(wishes.cluster_api.api_group, wishes.group_config_map.name);
  for (const std::string& name : options.words) {
    std::ifstream file(name == "-" ? "/dev/stdin" : name, std::ios::binary);
    if (!file) throw InputError(fmt::format("cannot read {}: {}", name, std::generic_category().message(errno)));
    intake.read({file, name == "-" ? "standard input" : name});
  }
  const importer::Imported imported = assemble(intake.finish(), wishes);
  write_recording(imported, options, output);

  for (const std::string& warning : imported.warnings)
    fmt::print(stderr, "nodetide: warning: {}\n", printable(warning));
  for (const std::string& note : imported.notes) fmt::print("{}\n", printable(note));
  fmt::print("Wrote {} from {}. Next: nodetide replay {} --what-if\n", format_duration(imported.end - imported.start),
             format_time(imported.start), output);
  return 0;
}

}  // namespace nodetide
