#pragma once

#include <set>

#include "test/simulation/checker/check_context.hpp"

// Room ahead of pods. The checker knows buffers with a PodTemplate and replicas, headroom for a number of pods, and
// requests.
namespace nodetide::checking {

using Shapes = std::vector<Shared<PodShape>>;

// One shape for each pod.
Shapes buffer_pods(const View& view);
Shapes headroom_pods(const Group& group);
// Of the requests that have not ended.
Shapes requested_pods(const View& view);
// All three.
Shapes foreseen_pods(const View& view);

// How many such pods the site's resources would hold.
std::int64_t places_on(const Site& site, const PodShape& shape);

// Invariant 14: a request is called provisioned only while ready nodes have room for all its pods.
class RequestRules {
 public:
  explicit RequestRules(CheckContext& context) : context_(context) {}
  void witness(const simulated::Happening& happening);

 private:
  [[nodiscard]] std::string objection_to(const ObjectName& request, const View& view) const;

  CheckContext& context_;
  std::set<Uid> provisioned_;
};

}  // namespace nodetide::checking
