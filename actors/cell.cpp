#include "actors/cell.hpp"

#include "actors/actor_state.hpp"
#include "messages/digest.hpp"

namespace nodetide {
namespace {

ActorState fresh_state(Role role) {
  switch (role) {
    case Role::Cluster:
      return {ClusterActor{}};
    case Role::ScaleUp:
      return {ScaleUpActor{}};
    case Role::ScaleDown:
      return {ScaleDownActor{}};
    case Role::Group:
      return {GroupActor{}};
    case Role::Actuator:
      return {Actuator{}};
    case Role::Edge:
    case Role::Reporter:
      break;
  }
  return {Reporter{}};
}

}  // namespace

Cell::Cell(const Address& address, const CoreOptions& options)
    : options_(options),
      identity_{.address = address, .random = {digest_of(options.seed, address).value}},
      state_(std::make_unique<ActorState>(fresh_state(address.role))) {}

Cell::~Cell() = default;

Outputs Cell::deliver(const Envelope& envelope, Time now) {
  identity_.epoch = std::max(identity_.epoch, envelope.epoch);
  try {
    if (options_.journal) options_.journal({identity_.address, envelope.sender, envelope.sequence, now});
    Step step(identity_, options_.settings, envelope.sender, now);
    std::visit([&](auto& actor) { actor.handle(envelope.message, step); }, state_->actor);
    if (step.outputs.finished) *state_ = fresh_state(identity_.address.role);
    if (options_.reload_every_step) *state_ = load_actor(save_actor(*state_));
    return std::move(step.outputs);
  } catch (const std::exception& error) {
    *state_ = fresh_state(identity_.address.role);
    std::visit([&](auto& actor) { actor.recover(now); }, state_->actor);
    Step step(identity_, options_.settings, envelope.sender, now);
    const Restarted restarted{identity_.address, error.what()};
    for (const Role role : {Role::Cluster, Role::ScaleUp, Role::ScaleDown, Role::Reporter}) {
      if (role != identity_.address.role) step.send({role}, restarted);
    }
    if (identity_.address.role == Role::Reporter) {
      step.command(Announce{{.time = now,
                             .act = Act::RestartActor,
                             .reason = {Cause::ActorCrashed, "Reporter crashed: " + restarted.error}}});
    }
    step.wake_at(now + 1s);
    return std::move(step.outputs);
  }
}

}  // namespace nodetide
