#include "planning/devices/needs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/text.hpp"

namespace nodetide {
namespace {

bool binds(const DeviceConstraint& constraint, const DeviceRequest& request, const DeviceAlternative& alternative) {
  return constraint.requests.empty() || std::ranges::any_of(constraint.requests, [&](const std::string& name) {
           return name == request.name || name == request.name + "/" + alternative.name;
         });
}

}  // namespace

DeviceNeeds::DeviceNeeds(const DeviceCatalog& catalog, const DeviceLedger& ledger, const PodShape& shape,
                         bool replacement) {
  for (const DeviceClaimUse& use : shape.device_claims) {
    Claim claim{.name = use.name, .spec = find_spec(ledger, shape, use, replacement)};
    if (!use.shared.empty()) claim.shared = {shape.namespace_name, claim.name = use.shared};
    const bool repeated = !use.shared.empty() && std::ranges::count(claims_, claim.shared, &Claim::shared) > 0;
    if (!claim.spec || repeated) continue;
    // Classes and selectors have no say over a claim that has its devices.
    const bool allocated = !use.shared.empty() && ledger.held_by(claim.shared) != nullptr;
    const Impediment before = obstacle_;
    add(catalog, std::move(claim));
    if (allocated) obstacle_ = before;
  }
  for (const auto& [resource, amount] : shape.requests.other) {
    const DeviceCatalog::Class* serving = catalog.class_serving(resource);
    if (serving == nullptr || amount < 1) continue;
    const DeviceRequest request{resource, {{.device_class = serving->object->id.name, .count = amount}}};
    // Nodes with a device plugin can still take the pod, whatever is wrong with the class.
    const Impediment before = obstacle_;
    add(catalog, {.name = resource, .resource = resource, .spec = share(DeviceClaimSpec{{request}})});
    obstacle_ = before;
  }
}

Shared<DeviceClaimSpec> DeviceNeeds::find_spec(const DeviceLedger& ledger, const PodShape& shape,
                                               const DeviceClaimUse& use, bool replacement) {
  const auto refuse = [&](const std::string& why) {
    obstacle_ = Impediment(why);
    return Shared<DeviceClaimSpec>();
  };
  if (!use.shared.empty()) {
    const DeviceClaim* claim = ledger.claim({shape.namespace_name, use.shared});
    if (claim == nullptr) return refuse(fmt::format("ResourceClaim {} does not exist, or is not watched", use.shared));
    if (claim->deleting) return refuse(fmt::format("ResourceClaim {} is being deleted", use.shared));
    if (claim->problem)
      return refuse(fmt::format("ResourceClaim {} is not understood: {}", use.shared, claim->problem.why()));
    return claim->spec;
  }
  const DeviceClaimTemplate* source = ledger.claim_template({shape.namespace_name, use.claim_template});
  if (use.spec && (!replacement || source == nullptr)) return use.spec;
  if (source == nullptr) {
    return refuse(
        fmt::format("neither its claim {} nor ResourceClaimTemplate {} can be read", use.name, use.claim_template));
  }
  if (!source->problem) return source->spec;
  return refuse(
      fmt::format("ResourceClaimTemplate {} is not understood: {}", use.claim_template, source->problem.why()));
}

void DeviceNeeds::add(const DeviceCatalog& catalog, Claim claim) {
  for (const DeviceRequest& request : claim.spec->requests) {
    Request& compiled = claim.requests.emplace_back();
    for (const DeviceAlternative& asked : request.alternatives)
      compiled.push_back(compile(catalog, claim, request, asked));
  }
  claims_.push_back(std::move(claim));
}

DeviceNeeds::Alternative DeviceNeeds::compile(const DeviceCatalog& catalog, const Claim& claim,
                                              const DeviceRequest& request, const DeviceAlternative& asked) {
  Alternative alternative{.asked = &asked, .number = alternatives_++};
  for (const DeviceConstraint& constraint : claim.spec->constraints) {
    if (binds(constraint, request, asked)) alternative.constraints.push_back(&constraint);
  }
  const DeviceCatalog::Class* device_class = catalog.find_class(asked.device_class);
  if (device_class == nullptr || device_class->object->problem) {
    obstacle_ =
        Impediment(device_class == nullptr ? fmt::format("DeviceClass {} does not exist", asked.device_class)
                                           : fmt::format("DeviceClass {} is not understood: {}", asked.device_class,
                                                         device_class->object->problem.why()));
    // In case the obstacle is set aside.
    alternative.selectors.push_back(cel::Selector::compile("false"));
    return alternative;
  }
  alternative.selectors = device_class->selectors;
  for (const std::string& text : asked.selectors) alternative.selectors.push_back(cel::Selector::compile(text));
  for (const cel::Selector& selector : alternative.selectors) {
    if (!selector.problem()) continue;
    obstacle_ = Impediment(fmt::format("a selector of claim {} or of its class {} is not understood: {}", claim.name,
                                       asked.device_class, selector.problem().why()));
  }
  return alternative;
}

DeviceNeeds::Verdicts& DeviceNeeds::verdicts_on(const Shared<DevicePool>& pool) const {
  auto& [kept, verdicts] = verdicts_[pool.get()];
  if (!kept) {
    kept = pool;
    verdicts.resize(alternatives_ * pool->devices.size());
  }
  return verdicts;
}

bool may_need_devices(const PodShape& shape, const DeviceCatalog& catalog) {
  return !shape.device_claims.empty() || std::ranges::any_of(shape.requests.other, [&](const auto& request) {
    return catalog.class_serving(request.first) != nullptr;
  });
}

std::string describe(const DeviceAlternative& alternative) {
  return fmt::format("{} of class {}{}", alternative.count ? counted(*alternative.count, "device") : "all devices",
                     alternative.device_class, alternative.selectors.empty() ? "" : " that its selectors accept");
}

std::string describe(const DeviceClaimSpec& spec) {
  std::vector<std::string> requests;
  for (const DeviceRequest& request : spec.requests) {
    std::vector<std::string> alternatives;
    alternatives.reserve(request.alternatives.size());
    for (const DeviceAlternative& alternative : request.alternatives) alternatives.push_back(describe(alternative));
    requests.push_back(join(alternatives, " or else "));
  }
  return requests.empty() ? "no device" : join(requests, ", and ");
}

}  // namespace nodetide
