#include "actors/actor_state.hpp"

#include "messages/json.hpp"

namespace nodetide {
namespace {

constexpr int actor_state_version = 1;

}  // namespace

std::string save_actor(const ActorState& state) { return to_versioned_json(state, actor_state_version); }

ActorState load_actor(std::string_view text) { return from_versioned_json<ActorState>(text, actor_state_version); }

}  // namespace nodetide
