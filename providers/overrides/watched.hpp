#pragma once

#include <memory>

#include "providers/kubernetes/client.hpp"
#include "providers/overrides/ruled_provider.hpp"
#include "providers/watch.hpp"

namespace nodetide::overrides {

// Owns the provider, and from `start` on watches the group ConfigMap through this client.
std::unique_ptr<RuledProvider> with_group_config(std::unique_ptr<Provider> provider, kubernetes::Client& client,
                                                 const watch::ActorFactory& make_actor, const ObjectName& config_map);

// With the price expander, reads the ConfigMap once and throws InputError if it gives no prices. A failed read is only
// logged: an unreachable API server is not a configuration error.
void check_prices(const Settings& settings, kubernetes::Client& client, const ObjectName& config_map);

}  // namespace nodetide::overrides
