#include "test/simulation/checker/device_counts.hpp"

#include "messages/model/text.hpp"

namespace nodetide::checking {
namespace {

constexpr std::string_view counted_prefix = "devices/";

void count_more(Resources& resources, std::string_view model, std::int64_t count) {
  const std::string name = std::string(counted_prefix).append(model);
  resources.set(name, resources.get(name) + count);
}

}  // namespace

std::string claim_template_name(int count, const std::string& model) {
  return "devices-" + std::to_string(count) + (model.empty() ? "" : "-" + model);
}

Shared<Pod> counting_devices(const Shared<Pod>& pod) {
  if (pod->shape->device_claims.empty()) return pod;
  PodShape shape = *pod->shape;
  for (const DeviceClaimUse& use : pod->shape->device_claims) {
    const std::vector<std::string_view> parts = split_list(use.claim_template, '-');
    if (parts.size() < 2 || parts.front() != "devices") return pod;
    const std::int64_t count = parse_integer(parts[1]).value_or(0);
    count_more(shape.requests, "", count);
    if (parts.size() > 2) count_more(shape.requests, parts[2], count);
  }
  shape.device_claims.clear();
  Pod counted = *pod;
  counted.shape = share(std::move(shape));
  return share(std::move(counted));
}

void count_devices_in(Resources& resources, const std::vector<Device>& devices) {
  for (const Device& device : devices) {
    count_more(resources, "", 1);
    if (const DeviceAttribute* model = device.attributes.find(qualified_name(test_driver, "model")))
      count_more(resources, model->text, 1);
  }
}

void count_devices_in(Resources& resources, const std::vector<DevicePool>& pools) {
  for (const DevicePool& pool : pools) count_devices_in(resources, pool.devices);
}

void uncount_devices_in(Resources& resources) {
  resources.other.erase_if([](const auto& entry) { return entry.first.starts_with(counted_prefix); });
}

}  // namespace nodetide::checking
