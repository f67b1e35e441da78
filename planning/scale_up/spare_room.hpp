#pragma once

#include <map>
#include <span>
#include <vector>
#include "planning/cluster/projected_cluster.hpp"
#include "planning/scale_up/candidate_group.hpp"

namespace nodetide {

// How many more pods the shape's controller is about to make pending. Those that exist, but that the scheduler has not
// tried yet, count too.
int replicas_to_come(const PodShape& shape, const Snapshot& snapshot, const Settings& settings);

// Judges the room that a purchase leaves over. Were it all waste, each small batch of pods would get a small node of
// its own. But replicas that controllers have yet to create will use it, and so will the next pods of a cluster that is
// growing, if they are like those that it runs.
class SpareRoom {
 public:
  struct Room {
    double millicores = 0;
    double memory_bytes = 0;
  };

  // What is free on a new node of the group.
  struct Leftover {
    const CandidateGroup* group = nullptr;
    Room free;
  };

  SpareRoom(const Snapshot& snapshot, const ProjectedCluster& projected, std::span<const Demand> demands,
            const Settings& settings);

  // How much of it is likely to be used soon.
  Room likely_use(std::span<const Leftover> leftovers);
  // That much has been bought, so the next purchase of this pass cannot count on the same pods.
  void note_bought(const Room& spare);

 private:
  struct Pods {
    const PodShape* shape = nullptr;
    double count = 0;
  };

  // The workloads that could run on a group's nodes.
  struct Outlook {
    Room average_pod;
    // The worth of the pods that are to be expected, beyond the room that the cluster has for them.
    double appetite = 0;
  };

  const Outlook& outlook_for(const CandidateGroup& group);
  double free_worth(const PodShape& shape, const Room& average_pod);
  [[nodiscard]] Room use_by_replicas(std::vector<Leftover>& leftovers) const;

  const ProjectedCluster& projected_;
  const Settings& settings_;
  std::vector<Pods> uncreated_;
  // The largest workloads, running or pending, with the largest first.
  std::vector<Pods> workloads_;
  // The worth of the nodes that have come lately.
  double growth_ = 0;
  double bought_ = 0;
  std::map<const CandidateGroup*, Outlook> outlooks_;
  std::map<const PodShape*, double> free_worths_;
};

}  // namespace nodetide
