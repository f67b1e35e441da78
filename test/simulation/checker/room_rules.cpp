#include "test/simulation/checker/room_rules.hpp"

#include <algorithm>

#include "test/simulation/checker/placement.hpp"

namespace nodetide::checking {
namespace {

void add_from_template(Shapes& shapes, const View& view, const ObjectName& pod_template, int count) {
  if (const Shared<PodTemplate>* found = view.pod_templates.find(pod_template))
    shapes.insert(shapes.end(), static_cast<std::size_t>(count), (*found)->shape);
}

Shapes pods_of_request(const ProvisioningRequest& request, const View& view) {
  Shapes shapes;
  for (const PodSet& set : request.pod_sets)
    add_from_template(shapes, view, {request.id.namespace_name, set.pod_template}, set.count);
  return shapes;
}

}  // namespace

Shapes buffer_pods(const View& view) {
  Shapes shapes;
  for (const auto& [id, buffer] : view.buffers)
    add_from_template(shapes, view, {id.namespace_name, buffer->pod_template}, buffer->replicas.value_or(0));
  return shapes;
}

Shapes headroom_pods(const Group& group) {
  Shapes shapes;
  for (const Headroom& headroom : group.headroom) {
    PodShape shape{.requests = headroom.requests, .tolerations = {{.op = TolerationOperator::Exists}}};
    shape.requests.pods = 1;
    shapes.insert(shapes.end(), static_cast<std::size_t>(headroom.pods), seal(std::move(shape)));
  }
  return shapes;
}

Shapes requested_pods(const View& view) {
  Shapes shapes;
  for (const auto& [id, request] : view.requests) {
    if (!is_true(request->conditions, "Failed") && !is_true(request->conditions, "BookingExpired"))
      std::ranges::move(pods_of_request(*request, view), std::back_inserter(shapes));
  }
  return shapes;
}

Shapes foreseen_pods(const View& view) {
  Shapes shapes = buffer_pods(view);
  std::ranges::move(requested_pods(view), std::back_inserter(shapes));
  for (const auto& [id, known] : view.groups)
    std::ranges::move(headroom_pods(*known.group), std::back_inserter(shapes));
  return shapes;
}

std::int64_t places_on(const Site& site, const PodShape& shape) {
  if (!site.open || !welcomes(site.node, shape)) return 0;
  std::int64_t places = Resources::largest_amount;
  shape.requests.for_each([&](std::string_view resource, std::int64_t amount) {
    places = std::min(places, std::max<std::int64_t>(unused(site, resource), 0) / amount);
  });
  return places;
}

void RequestRules::witness(const simulated::Happening& happening) {
  const auto* issued = std::get_if<simulated::Issued>(&happening);
  const auto* status = issued != nullptr ? std::get_if<WriteObjectStatus>(&issued->command->action) : nullptr;
  if (status == nullptr || !is_true(status->conditions, "Provisioned") || !provisioned_.insert(status->uid).second)
    return;
  context_.judge(14, decision_beats, [&](const View& view) { return objection_to(status->object, view); });
}

std::string RequestRules::objection_to(const ObjectName& request, const View& view) const {
  const Shared<ProvisioningRequest>* found = view.requests.find(request);
  if (found == nullptr) return "request " + request.text() + " was provisioned before it was known";
  // Allowance: terminating pods are about to free their room, and expendable ones give way.
  const Layout layout = view.layout([&](const Pod& pod) {
    const bool yields = pod.deleted || (!pod.shape->daemon && !must_stay_or_move(pod, context_.settings));
    return yields ? Presence::Gone : Presence::Stays;
  });
  if (may_all_fit(layout, pods_of_request(**found, view), {})) return "";
  return "request " + request.text() + " was provisioned, though the ready nodes cannot hold its pods";
}

}  // namespace nodetide::checking
