#include "messages/model/workload.hpp"

namespace nodetide {

Impediment surge_obstacle(const Deployment& deployment, const Uid& pod) {
  if (deployment.cannot_surge) return deployment.cannot_surge;
  // A restart moves every replica, whatever their disruption budget says.
  if (deployment.replicas != 1) return Impediment{"it does not have exactly one replica"};
  if (deployment.rolling && deployment.replaces != pod) return Impediment{"another rollout is under way"};
  return {};
}

}  // namespace nodetide
