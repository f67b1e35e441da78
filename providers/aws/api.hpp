#pragma once

#include "providers/cloud/api.hpp"

namespace nodetide::aws {

// EC2 Auto Scaling groups, those of EKS included. Contacts nothing. Throws InputError.
std::unique_ptr<cloud::Api> make_api(const cloud::Options& options);

}  // namespace nodetide::aws
