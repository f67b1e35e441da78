#pragma once

#include <map>
#include <set>
#include <span>

#include "planning/scale_up/candidate_group.hpp"
#include "planning/scale_up/scale_up_plan.hpp"

namespace nodetide {

// Collects what one group's new nodes are for while a pass runs.
class ProposalDraft {
 public:
  void note_below_minimum(const Group& group);
  // These pods, all of one shape, have been placed on a new node.
  void note_pods(const Demand& demand, Pods pods, const Snapshot& snapshot);
  // It has new nodes for pods of this shape, which belong to this ProvisioningRequest.
  void note_request(const ObjectName& request, Digest shape);
  void note_order(const Reason& reason) { order_ = reason; }
  // The reason is the minimum size, or else real pods, a request, the first other origin, or a move.
  GroupScaleUp take(const CandidateGroup& candidate, std::span<const DemandOrigin> origins);

 private:
  struct Served {
    std::string first;
    std::size_t pods = 0;
  };

  GroupScaleUp scale_up_;
  Reason request_;
  Reason order_;
  std::map<OriginRank, Served> by_origin_;
  std::set<Digest> shapes_;
};

}  // namespace nodetide
