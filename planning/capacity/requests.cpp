#include "planning/capacity/requests.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/codec/digest.hpp"
#include "messages/model/sorting.hpp"
#include "planning/capacity/foreseen.hpp"

namespace nodetide {
namespace {

using Stage = OpenRequest::Stage;

constexpr std::string_view provisioned_condition = "Provisioned";
// A request that was refused earlier keeps Provisioned=False while its nodes start, with this reason.
constexpr std::string_view nodes_starting = "NodesAreStarting";
// Its templates come by another watch, and may be created after it.
constexpr Duration template_patience = 1min;
constexpr Duration request_lifetime = 7 * 24h;

bool is_served(const ProvisioningRequest& request, const CapacitySettings& settings) {
  if (request.request_class == RequestClass::Atomic) return settings.processor_instance.empty();
  return request.request_class == RequestClass::CheckCapacity &&
         request.processor_instance == settings.processor_instance;
}

// A call that fails leaves the machines that are on their way alone.
bool is_of_a_machine(Cause failure) {
  return failure == Cause::MachineFailed || failure == Cause::NeverJoined || failure == Cause::TargetUnfilled ||
         failure == Cause::OutOfCapacity;
}

OpenRequest stage_of(const ProvisioningRequest& request, const Grants& grants, Time now) {
  OpenRequest open{.request = &request, .problem = request.problem};
  const StatusCondition* answer = find_condition(request.conditions, provisioned_condition);
  if (const auto granted = grants.find(request.uid); granted != grants.end()) open.provisioned = granted->second;
  if (answer != nullptr && answer->status == "True") open.provisioned = answer->since;
  if (is_true(request.conditions, "Failed") || is_true(request.conditions, "BookingExpired"))
    open.stage = Stage::Ended;
  else if (open.provisioned)
    open.stage = now < *open.provisioned + booking_time ? Stage::Booked : Stage::Ended;
  else if (answer != nullptr)
    open.stage = answer->reason == nodes_starting ? Stage::Arriving : Stage::Refused;
  else if (is_true(request.conditions, "Accepted"))
    open.stage = Stage::Arriving;
  return open;
}

// Each pod counts for the set with its requests. One that a webhook has changed counts for the first that has room.
void subtract_consumers(OpenRequest& open, const std::vector<Shared<PodShape>>& shapes, std::vector<int>& counts,
                        const Snapshot& snapshot) {
  const auto& consumers = snapshot.capacity.consumers;
  const auto subtract = [&](int pods, const std::optional<Digest>& requests) {
    for (std::size_t set = 0; set < shapes.size(); ++set) {
      const int taken = !requests || digest_of(shapes[set]->requests) == requests ? std::min(pods, counts[set]) : 0;
      counts[set] -= taken;
      pods -= taken;
    }
    return pods;
  };
  int unmatched = 0;
  for (auto at = consumers.lower_bound({open.request->id, Digest()});
       at != consumers.end() && at->first.first == open.request->id; ++at) {
    open.consumers_bound += at->second.bound;
    // Until it is provisioned, its unbound pods get no room of their own.
    unmatched += subtract(at->second.bound + (open.provisioned ? at->second.unbound : 0), at->first.second);
  }
  subtract(unmatched, std::nullopt);
}

void find_request_pods(OpenRequest& open, const Snapshot& snapshot, const Settings& settings) {
  const ProvisioningRequest& request = *open.request;
  std::vector<Shared<PodShape>> shapes;
  std::vector<int> counts;
  for (const PodSet& set : request.pod_sets) {
    const Shared<PodTemplate>* found =
        snapshot.capacity.pod_templates.find({request.id.namespace_name, set.pod_template});
    if (found == nullptr || (*found)->problem) {
      open.problem = Impediment(
          fmt::format("PodTemplate {} {}", set.pod_template,
                      found != nullptr ? "is not understood: " + (*found)->problem.why() : "does not exist"));
      return;
    }
    PodShape shape = *(*found)->shape;
    shape.owner = {OwnerKind::Other, "ProvisioningRequest " + request.id.name};
    shape.priority = std::max(shape.priority, settings.expendable_below);
    std::erase_if(shape.claims, [](const ClaimUse& use) { return use.ephemeral; });
    shapes.push_back(seal(std::move(shape)));
    counts.push_back(set.count);
  }
  subtract_consumers(open, shapes, counts, snapshot);
  for (std::size_t set = 0; set < shapes.size(); ++set)
    add_foreseen_pods(open.pods, shapes[set], counts[set], request.created, static_cast<int>(open.pods.size()));
}

void note_booking(const OpenRequest& open, Time provisioned, StatusConditions& conditions, Time now) {
  const bool checked = open.request->request_class == RequestClass::CheckCapacity;
  if (!is_true(conditions, provisioned_condition)) {
    set_condition(conditions, provisioned_condition, true, checked ? "CapacityIsFound" : "CapacityIsProvisioned",
                  "ready nodes have room for all its pods", provisioned);
  } else if (now >= provisioned + booking_time) {
    set_condition(conditions, "BookingExpired", true, "CapacityReservationTimeExpired", "its room is no longer kept",
                  now);
  } else if (open.consumers_bound >= open.all_pods()) {
    set_condition(conditions, "BookingExpired", true, "CapacityBookingConsumed", "all its pods have a node", now);
  }
}

void note_wait(const OpenRequest& open, const Reason& reason, StatusConditions& conditions, Time now,
               std::optional<Time>& deadline) {
  const ProvisioningRequest& request = *open.request;
  const bool refused = reason.cause == Cause::NoGroupHelps || reason.cause == Cause::NoNodeCanHelp;
  const Time expires = request.created + (open.problem ? template_patience : request_lifetime);
  if (now >= expires || request.problem) {
    set_condition(conditions, "Failed", true, open.problem ? "FailedToCreatePods" : "Expired",
                  open.problem ? open.problem.why() : "no room was found for seven days", now);
    return;
  }
  keep_earliest(deadline, expires);
  if (refused) {
    const bool for_good = request.no_retry && request.request_class == RequestClass::CheckCapacity;
    set_condition(conditions, for_good ? "Failed" : provisioned_condition, for_good, "CapacityIsNotFound",
                  reason.detail, now);
  } else if (reason.cause == Cause::AwaitingMachine && open.stage == Stage::Refused) {
    set_condition(conditions, provisioned_condition, false, nodes_starting, "its nodes are on their way", now);
  }
}

}  // namespace

int OpenRequest::all_pods() const {
  int pods = 0;
  for (const PodSet& set : request->pod_sets) pods += set.count;
  return pods;
}

bool OpenRequest::abandons(const GroupId& group, const MachineId& machine, const Snapshot& snapshot) const {
  const std::optional<Backoff>& backoff = snapshot.status(group).memory.backoff;
  if (request->request_class != RequestClass::Atomic || !backoff || backoff->failed < request->created) return false;
  if (!is_of_a_machine(backoff->reason.cause) || (provisioned && backoff->failed > *provisioned)) return false;
  const Member* member = snapshot.view(group)->find(machine);
  if (member == nullptr || member->since < request->created || member->since > backoff->failed) return false;
  const NodeState* node = snapshot.cluster.find(member->node);
  return node == nullptr || std::ranges::all_of(node->pods, [](const Shared<Pod>& pod) { return is_resident(*pod); });
}

std::vector<OpenRequest> open_requests(const Snapshot& snapshot, const Settings& settings, Time now,
                                       const Grants& grants) {
  std::vector<OpenRequest> requests;
  if (!settings.capacity.requests) return requests;
  for (const auto& [id, request] : snapshot.capacity.requests) {
    if (is_served(*request, settings.capacity)) requests.push_back(stage_of(*request, grants, now));
  }
  stable_sort_by(requests, [](const OpenRequest& open) { return std::pair(open.stage, open.request->created); });
  int pods_left = most_foreseen_in_all;
  for (OpenRequest& open : requests) {
    if (open.stage == Stage::Ended || open.problem) continue;
    open.deferred = open.all_pods() > pods_left;
    if (!open.deferred) find_request_pods(open, snapshot, settings);
    pods_left -= static_cast<int>(open.pods.size());
  }
  return requests;
}

std::optional<Reason> awaited_request(const PodShape& shape, const Snapshot& snapshot, const Settings& settings) {
  if (shape.request.empty() || !settings.capacity.requests) return std::nullopt;
  const Shared<ProvisioningRequest>* request = snapshot.capacity.requests.find({shape.namespace_name, shape.request});
  if (request == nullptr || is_true((*request)->conditions, provisioned_condition)) return std::nullopt;
  return Reason{Cause::AwaitingRequest,
                fmt::format("its ProvisioningRequest {} {}", shape.request,
                            is_true((*request)->conditions, "Failed") ? "has failed" : "is not provisioned yet")};
}

std::optional<Time> next_booking_end(const std::vector<OpenRequest>& requests) {
  std::optional<Time> next;
  for (const OpenRequest& open : requests) {
    if (open.stage == Stage::Booked && open.provisioned) keep_earliest(next, *open.provisioned + booking_time);
  }
  return next;
}

std::optional<WriteObjectStatus> request_status(const OpenRequest& open, const RoomSummary& summary, Time now,
                                                std::optional<Time>& deadline) {
  const ProvisioningRequest& request = *open.request;
  if (is_true(request.conditions, "Failed") || is_true(request.conditions, "BookingExpired")) return std::nullopt;
  WriteObjectStatus write{Source::ProvisioningRequests, request.id, request.uid, request.conditions};
  if (!is_true(write.conditions, "Accepted"))
    set_condition(write.conditions, "Accepted", true, "Accepted", "nodetide serves this request", now);
  if (open.provisioned || summary.reason.cause == Cause::RoomReady)
    note_booking(open, open.provisioned.value_or(now), write.conditions, now);
  else
    note_wait(open, summary.reason, write.conditions, now, deadline);
  return write.conditions == request.conditions ? std::nullopt : std::optional(std::move(write));
}

}  // namespace nodetide
