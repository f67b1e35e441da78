#include "actors/reporter/status_config_map.hpp"

#include <algorithm>
#include <utility>

#include "actors/node_group/saved_memory.hpp"
#include "messages/codec/digest.hpp"

namespace nodetide {
namespace {

// The status is rewritten this soon after a change, and at least this often, since alerts watch its age.
constexpr Duration status_interval = 1s;
constexpr Duration status_refresh = 30s;
// A ConfigMap holds 1 MiB, and a long status text must not crowd out the groups' memories.
constexpr std::size_t largest_status_bytes = 1'000'000;

}  // namespace

bool StatusConfigMap::write_if_due(const Snapshot& snapshot, const Overview& overview, Step& step) {
  if (call && !step.reached(call->issued + result_timeout)) return false;
  if (snapshot.revisions.structure != digested) {
    Digester digester;
    for (const auto& [group, status] : snapshot.statuses) digester.add(status->memory);
    memories = digester.result();
    digested = snapshot.revisions.structure;
  }
  Duration pause = outdated ? status_interval : status_refresh;
  if (memories != saved) pause = failing ? 5s : 0s;
  if (!step.reached(written_at + pause)) return false;

  WriteStatus write{.last_updated = go_time(step.now)};
  std::size_t bytes = 0;
  for (const auto& [group, status] : snapshot.statuses) {
    if (!status->memory.group.empty())
      bytes += (write.data[memory_key(group)] = save_memory(status->memory)).size() + 256;
  }
  std::string text = status_text.render(overview, step.now);
  if (bytes + text.size() > largest_status_bytes) text.resize(std::min(text.size(), text.find("nodeGroups:\n")));
  write.data["status"] = std::move(text);
  call = step.command(std::move(write));
  written_at = step.now;
  outdated = false;
  saved = memories;
  step.wake_at(step.now + result_timeout);
  return true;
}

bool StatusConfigMap::take(const CommandResult& result) {
  if (result.command != call) return false;
  call.reset();
  const bool was_failing = std::exchange(failing, result.outcome != Outcome::Done);
  if (failing) saved = {};
  return failing && !was_failing;
}

}  // namespace nodetide
