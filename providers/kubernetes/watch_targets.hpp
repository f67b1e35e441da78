#pragma once

#include <string>
#include <vector>

#include "messages/protocol/events.hpp"
#include "providers/kubernetes/client.hpp"

namespace nodetide::kubernetes {

// What to list and watch for one source.
struct WatchTarget {
  Source source = Source::Pods;
  // Empty if these settings need none of its objects. The source is then reported live without a request.
  std::string path;
  Query selectors;
};

// One for each source that the API server feeds.
std::vector<WatchTarget> watch_targets(const Settings& settings);

}  // namespace nodetide::kubernetes
