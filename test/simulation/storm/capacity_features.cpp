#include "test/simulation/storm/capacity_features.hpp"

#include <fmt/core.h>

#include "test/simulation/checker/test_devices.hpp"
#include "test/simulation/storm/generate.hpp"
#include "test/support/builders.hpp"

namespace nodetide::storm {

void CapacityFeatures::start(Settings& settings) {
  settings.capacity.buffer_controller = settings.capacity.buffer_injection = with_buffers_ = rng_.percent(40);
  settings.capacity.requests = with_requests_ = rng_.percent(40);
  with_headroom_ = rng_.percent(30);
  if (rng_.percent(60)) {
    for (const GroupId& id : world_.cloud.ids()) equip(id);
    for (int left = rng_.between(1, 3); left > 0; --left) add_claimant();
  }
  if (with_buffers_) edit_buffer();
  if (with_headroom_) edit_headroom();
  editing_ = true;
  edit_again();
}

// Groups with a device plugin keep to that.
void CapacityFeatures::equip(const GroupId& id) {
  if (!world_.cloud.spec(id).node.capacity.other.empty() || rng_.percent(40)) return;
  const int count = rng_.one_of({1, 2, 4});
  const std::string model = rng_.one_of({"l4", "h100"});
  const bool late = rng_.percent(60);
  world_.history.remark(
      fmt::format("group {} has {} {} devices{}", id.value, count, model, late ? ", published late" : ""));
  checking::give_devices(world_, id, count, model, late);
}

void CapacityFeatures::add_claimant() {
  const ObjectName id{"default", fmt::format("d{}", claimants_.size() + 1)};
  const int count = rng_.one_of({1, 1, 1, 2, 3});
  const std::string model = rng_.one_of({"", "", "h100"});
  test::ShapeBuilder shape = test::a_shape(id.name).cpu(0.25).memory_gib(1).tolerates(team_taint);
  simulated::Workload workload{.id = id, .shape = *shape.build(), .replicas = rng_.between(1, 6)};
  workload.shape.device_claims = {checking::claim_for(world_, count, model)};
  world_.history.remark(fmt::format("ReplicaSet {} with {} pods: {}", id.name, workload.replicas,
                                    workload.shape.device_claims.front().claim_template));
  world_.workloads.apply(std::move(workload));
  claimants_.push_back(id);
}

std::string CapacityFeatures::add_pod_template(const std::string& name) {
  const double cores = rng_.one_of({0.5, 1.0, 1.5, 3.0});
  const ObjectName id{"default", name};
  const Shared<PodShape> shape = test::a_shape(name).cpu(cores).memory_gib(1).tolerates(team_taint);
  world_.objects.put(Source::PodTemplates, id, share(PodTemplate{.id = id, .shape = shape}));
  return fmt::format("{} cores", cores);
}

void CapacityFeatures::edit_buffer() {
  const ObjectName id{"default", fmt::format("spare{}", rng_.between(1, 2))};
  const Shared<CapacityBuffer> known = world_.objects.find<CapacityBuffer>(Source::CapacityBuffers, id);
  if (known && rng_.percent(25)) {
    world_.history.remark("delete buffer " + id.name);
    world_.objects.erase(Source::CapacityBuffers, id);
    return;
  }
  CapacityBuffer buffer =
      known
          ? *known
          : CapacityBuffer{.id = id, .uid = world_.objects.new_uid(), .created = world_.now(), .pod_template = id.name};
  const int replicas = rng_.between(0, 5);
  buffer.replicas = replicas;
  world_.history.remark(fmt::format("buffer {} for {} pods of {}", id.name, replicas, add_pod_template(id.name)));
  world_.objects.put(Source::CapacityBuffers, id, share(std::move(buffer)));
}

void CapacityFeatures::edit_headroom() {
  const GroupId group = rng_.one_of(world_.cloud.ids());
  Headroom headroom{.pods = rng_.between(0, 4)};
  headroom.requests.millicores = rng_.one_of({500, 1000, 1500});
  world_.history.remark(
      fmt::format("headroom of {} for {} pods of {}m", group.value, headroom.pods, headroom.requests.millicores));
  rules_.set_headroom(group, headroom);
}

void CapacityFeatures::add_request() {
  const ObjectName id{"default", fmt::format("gang{}", ++requests_)};
  const bool atomic = rng_.percent(75);
  ProvisioningRequest request{id, world_.objects.new_uid(), world_.now(),
                              atomic ? RequestClass::Atomic : RequestClass::CheckCapacity};
  std::string text = fmt::format("{} request {}", atomic ? "atomic" : "checking", id.name);
  for (int left = rng_.one_of({1, 1, 2}); left > 0; --left) {
    const PodSet& set = request.pod_sets.emplace_back(PodSet{fmt::format("{}-{}", id.name, left), rng_.between(1, 5)});
    text += fmt::format(", {} pods of {}", set.count, add_pod_template(set.pod_template));
  }
  world_.history.remark(text);
  world_.objects.put(Source::ProvisioningRequests, id, share(std::move(request)));
  if (rng_.percent(70)) return;
  world_.virtual_clock.after(rng_.between(10s, 5min), [this, id] {
    world_.history.remark("delete request " + id.name);
    world_.objects.erase(Source::ProvisioningRequests, id);
  });
}

void CapacityFeatures::edit_again() {
  world_.virtual_clock.after(rng_.between(10s, 4min), [this] {
    if (!editing_) return;
    if (with_buffers_ && rng_.percent(40)) edit_buffer();
    if (with_headroom_ && rng_.percent(30)) edit_headroom();
    if (with_requests_ && rng_.percent(50)) add_request();
    if (!claimants_.empty()) {
      const ObjectName claimant = rng_.one_of(claimants_);
      const int replicas = rng_.between(0, 8);
      world_.history.remark(fmt::format("scale {} to {}", claimant.name, replicas));
      world_.workloads.scale(claimant, replicas);
    }
    edit_again();
  });
}

}  // namespace nodetide::storm
