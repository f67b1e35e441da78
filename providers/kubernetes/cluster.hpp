#pragma once

#include <memory>

#include "providers/cluster_access.hpp"
#include "providers/kubernetes/client.hpp"
#include "providers/provider.hpp"
#include "providers/watch.hpp"

namespace nodetide::kubernetes {

// Watches every source but Source::Groups, and publishes only the changes that matter to decisions.
std::unique_ptr<Feed> make_cluster_feed(Client& client, const watch::ActorFactory& make_actor,
                                        const Settings& settings);

std::unique_ptr<ClusterAccess> make_cluster_access(Client& client, const Settings& settings);

}  // namespace nodetide::kubernetes
