#pragma once

#include <cstdint>
#include <optional>

#include "actors/reporter/status_text.hpp"
#include "actors/runtime/step.hpp"

namespace nodetide {

// Keeps the status ConfigMap up to date: upstream's status text, and what each group must remember across a restart.
struct StatusConfigMap {
  // Returns whether it has sent a write.
  bool write_if_due(const Snapshot& snapshot, const Overview& overview, Step& step);
  // Returns whether writes have just begun to fail.
  bool take(const CommandResult& result);

  StatusText status_text;
  // The overview has changed in a way that the text shows.
  bool outdated = false;
  Time written_at;
  // Digests of the groups' memories: as of the snapshot revision `digested`, and as last written.
  Digest memories;
  std::uint64_t digested = 0;
  Digest saved;
  std::optional<CommandId> call;
  bool failing = false;
  NODETIDE_RECORD(StatusConfigMap, status_text, outdated, written_at, memories, digested, saved, call, failing);
};

}  // namespace nodetide
