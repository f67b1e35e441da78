#include "test/simulation/checker/test_devices.hpp"

#include <fmt/core.h>

#include "test/simulation/checker/device_counts.hpp"

namespace nodetide::checking {

void give_devices(simulated::World& world, const GroupId& group, int count, const std::string& model, bool late) {
  DevicePool pool{.driver = std::string(test_driver)};
  for (int index = 0; index < count; ++index)
    pool.devices.push_back(
        {fmt::format("gpu-{}", index), {{qualified_name(test_driver, "model"), {AttributeKind::String, model}}}});
  world.cloud.change(group, [&](simulated::GroupSpec& spec) {
    spec.node.devices = {pool};
    spec.startup.missing_devices = late;
    if (late && spec.startup.time == 0s) spec.startup.time = 20s;
  });
  for (const Shared<Node>& node : world.objects.list<Node>(Source::Nodes)) {
    if (world.cloud.group_of(node->name) == group) simulated::publish_devices(world.objects, node->name, {pool});
  }
}

DeviceClaimUse claim_for(simulated::World& world, int count, const std::string& model) {
  const ObjectName device_class{"", "gpu"};
  world.objects.put(Source::DeviceClasses, device_class,
                    share(DeviceClass{device_class, {fmt::format("device.driver == '{}'", test_driver)}}));
  DeviceAlternative wanted{.device_class = device_class.name, .count = count};
  if (!model.empty()) wanted.selectors = {fmt::format("device.attributes['{}'].model == '{}'", test_driver, model)};
  const ObjectName id{"default", claim_template_name(count, model)};
  world.objects.put(Source::DeviceClaimTemplates, id,
                    share(DeviceClaimTemplate{id, share(DeviceClaimSpec{{{"gpu", {wanted}}}})}));
  return {.name = "gpu", .claim_template = id.name};
}

}  // namespace nodetide::checking
