#pragma once

#include <string>
#include <vector>

#include "messages/model/node.hpp"
#include "messages/model/pod.hpp"

// The checker has no allocator. It counts devices like a resource, which is exact for the claims that tests make: each
// node has devices of one model, and a claim's template is named after what it asks for.
namespace nodetide::checking {

inline constexpr std::string_view test_driver = "gpu.example.com";

// "devices-2", or with a model "devices-2-h100".
std::string claim_template_name(int count, const std::string& model);

// With its claims among its requests. The digest stays.
Shared<Pod> counting_devices(const Shared<Pod>& pod);
void count_devices_in(Resources& resources, const std::vector<Device>& devices);
void count_devices_in(Resources& resources, const std::vector<DevicePool>& pools);
void uncount_devices_in(Resources& resources);

}  // namespace nodetide::checking
