#pragma once

#include <deque>
#include <map>
#include <set>

#include "planning/cluster/packing.hpp"

namespace nodetide {

// A node in a new zone lowers a spread's minimum to zero, and so voids places that were planned before it. This
// notices when that happens in a pass, which can then be made again with those zones open from its start.
class DomainOpenings {
 public:
  // After pods of this shape have been placed on a planned node.
  void note_place(Cluster& cluster, const Shared<PodShape>& shape, const Node& node);
  // Adds the group of the first planned node in each domain, if any domain was opened too late. False if that adds
  // none.
  bool find_openers(Cluster& cluster, const std::deque<Host>& hosts, std::set<GroupId>& openers) const;

 private:
  struct Count {
    SpreadScope scope;
    int domains = 0;
  };

  // By scope, as of the first such place.
  std::map<Digest, Count> counts_;
  std::set<Digest> shapes_;
};

}  // namespace nodetide
