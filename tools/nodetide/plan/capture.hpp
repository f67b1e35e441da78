#pragma once

#include <map>
#include <set>

#include "providers/kubernetes/client.hpp"
#include "providers/provider.hpp"
#include "tools/nodetide/plan/submission.hpp"

namespace nodetide::plan {

// A cluster at one moment.
struct Capture {
  using Table = std::map<ObjectName, Object>;

  Time time;
  std::map<Source, Table> objects;
  // Sources that the user may not list.
  std::set<Source> unavailable;
  // Empty if they may not be listed.
  std::optional<PriorityClasses> priority_classes;
  std::string default_storage_class;
  // Caveats on the accuracy of the answer.
  std::vector<std::string> notes;
};

// Starts the feeds, and destroys them once every source has reported. Throws std::runtime_error, saying what is
// missing, if the cluster cannot be reached, pods, nodes or groups may not be read, or `patience` runs out.
Capture capture_cluster(kubernetes::Client& client, std::vector<std::unique_ptr<Feed>> feeds, Duration patience);

// Adds the ResourceClaimTemplates that the submission's workloads name, which most flags leave unwatched. Throws
// std::runtime_error if the cluster cannot be reached.
void fetch_claim_templates(kubernetes::Client& client, const Submission& submission, Duration patience,
                           Capture& capture);

}  // namespace nodetide::plan
