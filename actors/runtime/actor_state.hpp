#pragma once

#include <variant>

#include "actors/cluster/cluster_actor.hpp"
#include "actors/node_group/group_actor.hpp"
#include "actors/reporter/reporter.hpp"
#include "actors/scale_down/actuator.hpp"
#include "actors/scale_down/scale_down_actor.hpp"
#include "actors/scale_up/scale_up_actor.hpp"

namespace nodetide {

struct ActorState {
  std::variant<ClusterActor, ScaleUpActor, ScaleDownActor, GroupActor, Actuator, Reporter> actor;
  NODETIDE_RECORD(ActorState, actor);
};

// Writes the state as a checkpoint would, and reads it back.
ActorState reloaded(const ActorState& state);

}  // namespace nodetide
