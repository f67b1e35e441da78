#include "providers/simulated/api.hpp"

// The writes for CapacityBuffers, ProvisioningRequests and CapacityQuotas.
namespace nodetide::simulated {
namespace {

template <class T, class Edit>
void edit_status(World& world, const WriteObjectStatus& status, const Edit& edit) {
  const Shared<T> found = world.objects.find<T>(status.source, status.object);
  if (!found || found->uid != status.uid) return;
  T object = *found;
  object.conditions = status.conditions;
  edit(object);
  world.objects.put(status.source, status.object, share(std::move(object)));
}

void apply_status(World& world, const WriteObjectStatus& status) {
  if (status.source == Source::CapacityBuffers)
    edit_status<CapacityBuffer>(world, status,
                                [&](CapacityBuffer& buffer) { buffer.status = status.buffer.value_or(buffer.status); });
  if (status.source == Source::CapacityQuotas)
    edit_status<CapacityQuota>(world, status, [&](CapacityQuota& quota) { quota.used = status.used; });
  if (status.source == Source::ProvisioningRequests)
    edit_status<ProvisioningRequest>(world, status, [](ProvisioningRequest&) {});
}

void apply_copy(World& world, const CopyPodTemplate& copy) {
  const ObjectName original{copy.buffer.namespace_name, copy.original};
  const ObjectName id{copy.buffer.namespace_name, copy.pod_template};
  Shared<PodShape> shape;
  if (const Shared<Pod> pod = copy.source == Source::Pods ? world.objects.pod(original) : Shared<Pod>())
    shape = pod->shape;
  else if (const Workload* workload = world.workloads.find(original))
    shape = seal(workload->shape);
  if (shape) world.objects.put(Source::PodTemplates, id, share(PodTemplate{id, 1, shape, {}, copy.mark}));
}

}  // namespace

void Api::write_object_status(const WriteObjectStatus& status, const CallGuard& call_guard) {
  write(ReportWrite{}, {}, call_guard, {.apply = [status](World& world) { apply_status(world, status); }});
}

void Api::copy_pod_template(const CopyPodTemplate& copy, const CallGuard& call_guard) {
  write(ReportWrite{}, {}, call_guard, {.apply = [copy](World& world) { apply_copy(world, copy); }});
}

}  // namespace nodetide::simulated
