#include "tools/nodetide/import/import.hpp"

#include <sstream>

#include "test/fuzz/targets/targets.hpp"

namespace nodetide::fuzz {

void kubectl_output(std::string_view input) {
  const importer::ImportOptions options;
  std::istringstream bytes{std::string(input)};
  importer::Intake intake(options.cluster_api.api_group, options.group_config_map.name);
  intake.read({bytes, "input"});
  const importer::Imported imported = assemble(intake.finish(), options);
  Time previous = imported.start;
  for (const importer::TimedEvent& timed : imported.events) {
    require(previous <= timed.time && timed.time <= imported.end, "events are in order and within the recording");
    previous = timed.time;
  }
}

}  // namespace nodetide::fuzz
