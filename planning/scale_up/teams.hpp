#pragma once

#include <functional>
#include <map>

#include "planning/scale_up/team_room.hpp"
#include "planning/scale_up/team_roster.hpp"

namespace nodetide {

// A team is a set of pending pods tied together by required pod affinity. Its first pod decides where the others must
// go. So it is planned as one stand-in pod, which requests the resources of all that must share its node and is
// restricted to the zones that can hold the rest.
class Teams {
 public:
  // How many teams to form at most, by the shape of their first pod.
  using Caps = std::map<Digest, std::size_t>;

  // Replaces the pods of each team by a stand-in. The demands are of one origin, and stay in packing order.
  void form(std::vector<Demand>& demands, const std::vector<TeamSite>& sites, const Cluster& cluster, const Caps& caps);
  // Visits the real pods behind these, those of one shape at a time.
  void for_each_part(Pods pods, const std::function<void(Pods)>& visit) const;
  // Lowers the caps to the teams that have found a place. False if all have.
  static bool disband_unplaced(const std::vector<Demand>& demands, Caps& caps);

  // A team's pods by shape, the first pod's own first.
  using Parts = std::vector<std::vector<Shared<Pod>>>;

 private:
  // By the stand-in, which its demand keeps alive.
  std::map<const Pod*, Parts> parts_;
};

}  // namespace nodetide
