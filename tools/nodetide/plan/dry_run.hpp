#pragma once

#include <functional>

#include "messages/protocol/overview.hpp"
#include "tools/nodetide/plan/capture.hpp"

namespace nodetide::plan {

// Virtual time: long enough for every batch to close and be reported.
inline constexpr Duration thinking_time = 5s;

struct DryRun {
  Settings settings;
  Limits limits;
  Seed seed;
  // If set, the run goes on past `thinking_time` while this holds, for at most `patience` in all.
  std::function<bool(const Overview&)> unfinished;
  Duration patience = thinking_time;
};

// The last overview of a core that is shown this cluster, on a virtual clock. Touches nothing outside.
Shared<Overview> ask_core(const Capture& capture, const DryRun& run);

}  // namespace nodetide::plan
