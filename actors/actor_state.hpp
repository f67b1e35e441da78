#pragma once

#include <string>
#include <variant>

#include "actors/actuator.hpp"
#include "actors/cluster_actor.hpp"
#include "actors/group_actor.hpp"
#include "actors/reporter.hpp"
#include "actors/scale_down_actor.hpp"
#include "actors/scale_up_actor.hpp"

namespace nodetide {

struct ActorState {
  std::variant<ClusterActor, ScaleUpActor, ScaleDownActor, GroupActor, Actuator, Reporter> actor;
  NODETIDE_RECORD(ActorState, actor);
};

std::string save_actor(const ActorState& state);
// Throws InputError.
ActorState load_actor(std::string_view text);

}  // namespace nodetide
