#pragma once

#include <string_view>
#include <vector>

#include "messages/model/flat_map.hpp"
#include "messages/model/resources.hpp"
#include "providers/kubernetes/json_reader.hpp"

namespace nodetide::kubernetes {

// Exact amounts by resource name: the scheduler rounds only a pod's total.
using Amounts = FlatMap<std::string_view, Quantity>;

struct ResourceSpec {
  Amounts requests;
  Amounts limits;
};

NODETIDE_ENUM(ContainerRole, App, Init, Sidecar);

struct ContainerDemand {
  std::string_view name;
  ContainerRole role = ContainerRole::App;
  ResourceSpec resources;
};

// What the kubelet has granted, which differs from the spec during a resize.
struct Grant {
  std::string_view container;
  // The larger of `resources.requests` and `allocatedResources`.
  Amounts amounts;
  // The scheduler ignores a status that has no `resources`.
  bool reported = false;

  // Takes the members of a container's or a pod's status.
  void read(std::string_view key, OnDemandJson value);
};

// All of a pod that bears on its request.
struct PodDemand {
  // Init containers keep their order.
  std::vector<ContainerDemand> containers;
  ResourceSpec pod_level;
  Amounts overhead;
  std::vector<Grant> grants;
  Grant pod_grant;
  bool resize_infeasible = false;
};

// Raises each amount to the one read, and leaves out resources that the scheduler does not check.
void read_amounts(OnDemandJson value, Amounts& amounts);
ResourceSpec read_resource_spec(OnDemandJson value);

// What the scheduler charges for the pod, once the API server has copied limits to missing requests.
Resources effective_request(PodDemand demand);

}  // namespace nodetide::kubernetes
