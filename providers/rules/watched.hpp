#pragma once

#include <memory>

#include "providers/kubernetes/client.hpp"
#include "providers/rules/ruled_provider.hpp"

namespace nodetide::rules {

// Owns the provider, and from `start` on watches the group ConfigMap through this client.
std::unique_ptr<RuledProvider> with_group_config(std::unique_ptr<Provider> provider, kubernetes::Client& client,
                                                 const ObjectName& config_map);

}  // namespace nodetide::rules
