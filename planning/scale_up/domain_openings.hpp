#pragma once

#include <deque>
#include <map>
#include <set>

#include "planning/cluster/packing.hpp"

namespace nodetide {

// A node in a new zone lowers a topology spread's minimum to zero, which invalidates earlier placements. This detects
// that, so that the pass can be repeated with those zones present from the start.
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
