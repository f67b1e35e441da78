#pragma once

#include <string>
#include <vector>

namespace nodetide {

// `nodetide plan [-f FILE] [flags]`: what applying the manifests would do to a live cluster, or with none, what
// consolidation would. It only reads.
int plan_manifests(const std::vector<std::string>& arguments);

}  // namespace nodetide
