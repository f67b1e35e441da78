#include "providers/kubernetes/pod_requests.hpp"

#include <algorithm>

namespace nodetide::kubernetes {
namespace {

bool allowed_at_pod_level(std::string_view name) {
  return name == "cpu" || name == "memory" || name.starts_with("hugepages-");
}

bool scheduler_checks(std::string_view name) {
  if (allowed_at_pod_level(name) || name == "ephemeral-storage" || name.starts_with("attachable-volumes-")) return true;
  // These TPUs are attached on demand, so no node offers them beforehand.
  return name.find('/') != std::string_view::npos && !name.starts_with("cloud-tpus.google.com/");
}

void raise_amount(Quantity& amount, Quantity floor) { amount = std::max(amount, floor); }

void raise_amounts(Amounts& amounts, const Amounts& floor) {
  for (const auto& [name, amount] : floor) raise_amount(amounts[name], amount);
}

void add_amounts(Amounts& sum, const Amounts& more) {
  for (const auto& [name, amount] : more) sum[name] += amount;
}

void apply_grant(Amounts& requests, const Grant& grant, bool infeasible) {
  if (!grant.reported) return;
  if (infeasible) requests = {};
  raise_amounts(requests, grant.amounts);
}

Amounts container_request(ContainerDemand& container, const PodDemand& demand) {
  Amounts requests = std::move(container.resources.requests);
  for (const auto& [name, limit] : container.resources.limits) {
    if (!requests.contains(name)) requests[name] = limit;
  }
  const auto grant = std::ranges::find(demand.grants, container.name, &Grant::container);
  if (container.role != ContainerRole::Init && grant != demand.grants.end()) {
    apply_grant(requests, *grant, demand.resize_infeasible);
  }
  return requests;
}

Amounts containers_request(PodDemand& demand) {
  Amounts running;
  Amounts sidecars;
  Amounts init_peak;
  for (ContainerDemand& container : demand.containers) {
    Amounts requests = container_request(container, demand);
    if (container.role == ContainerRole::Init) {
      add_amounts(requests, sidecars);
      raise_amounts(init_peak, requests);
      continue;
    }
    add_amounts(running, requests);
    if (container.role == ContainerRole::Sidecar) add_amounts(sidecars, requests);
  }
  raise_amounts(running, init_peak);
  return running;
}

void apply_pod_level(Amounts& total, PodDemand& demand) {
  Amounts& requests = demand.pod_level.requests;
  for (const auto& [name, limit] : demand.pod_level.limits) {
    // A missing request defaults to the containers' sum if there is one, except for huge pages.
    if (!requests.contains(name) && (!total.contains(name) || name.starts_with("hugepages-"))) requests[name] = limit;
  }
  if (requests.empty()) return;
  Amounts granted = requests;
  apply_grant(granted, demand.pod_grant, demand.resize_infeasible);
  for (const auto& request : requests) {
    if (allowed_at_pod_level(request.first)) total[request.first] = granted[request.first];
  }
}

}  // namespace

void Grant::read(std::string_view key, OnDemandJson value) {
  if (key == "allocatedResources") {
    read_amounts(value, amounts);
  } else if (key == "resources") {
    reported = true;
    value.member("requests", [&](OnDemandJson requests) { read_amounts(requests, amounts); });
  }
}

void read_amounts(OnDemandJson value, Amounts& amounts) {
  value.members([&](std::string_view name, OnDemandJson amount) {
    if (scheduler_checks(name)) raise_amount(amounts[name], amount.quantity());
  });
}

ResourceSpec read_resource_spec(OnDemandJson value) {
  ResourceSpec spec;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "requests") read_amounts(field, spec.requests);
    if (key == "limits") read_amounts(field, spec.limits);
  });
  return spec;
}

Resources effective_request(PodDemand demand) {
  Amounts total = containers_request(demand);
  apply_pod_level(total, demand);
  add_amounts(total, demand.overhead);
  Resources requests{.pods = 1};
  for (const auto& [name, amount] : total) requests.set(name, amount);
  return requests;
}

}  // namespace nodetide::kubernetes
