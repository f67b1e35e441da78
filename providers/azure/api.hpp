#pragma once

#include <memory>

#include "providers/cloud/api.hpp"

namespace nodetide::azure {

// The scale sets of one resource group, AKS's node pools included. Contacts nothing. Throws InputError.
std::unique_ptr<cloud::Api> make_api(const cloud::Options& options);

}  // namespace nodetide::azure
