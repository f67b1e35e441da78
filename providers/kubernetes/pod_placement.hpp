#pragma once

#include <string>
#include <vector>

#include "messages/model/pod.hpp"
#include "providers/kubernetes/json_reader.hpp"

namespace nodetide::kubernetes {

// A pod's rules about where it may run. They are held apart until its labels are known, which some of them refer to.
class PlacementDraft {
 public:
  // Takes the members of a pod's spec.
  void read(std::string_view key, OnDemandJson value);
  // Moves the rules into a shape that has its labels. For a template, does the API server's merging too.
  void finish(PodShape& shape, bool from_template);

 private:
  template <class Rule>
  struct Keyed {
    Rule rule;
    std::vector<std::string> match_keys;
    std::vector<std::string> mismatch_keys;
  };

  void read_affinity(OnDemandJson value);
  void read_spread(OnDemandJson value);
  static Keyed<AffinityTerm> read_term(OnDemandJson value);

  Labels node_selector_;
  std::optional<NodeSelector> node_affinity_;
  std::vector<Toleration> tolerations_;
  std::vector<Keyed<AffinityTerm>> affinity_;
  std::vector<Keyed<AffinityTerm>> anti_affinity_;
  std::vector<Keyed<SpreadConstraint>> spread_;
};

// One with an effect that is not known is a fault, and is left out.
void read_toleration(OnDemandJson value, std::vector<Toleration>& tolerations);

// Adds what the DaemonSet controller adds to each of its pods.
void add_daemon_tolerations(PodShape& shape, bool host_network);
// Drops the affinity that ties a DaemonSet's pod to the node that it already has.
void drop_node_pin(PodShape& shape);

}  // namespace nodetide::kubernetes
