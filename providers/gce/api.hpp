#pragma once

#include <memory>

#include "providers/cloud/api.hpp"

namespace nodetide::gce {

// Zonal managed instance groups, GKE's node pools included. Contacts nothing. Throws InputError.
std::unique_ptr<cloud::Api> make_api(const cloud::Options& options);

}  // namespace nodetide::gce
