#pragma once

#include <optional>

#include "providers/azure/config.hpp"
#include "providers/azure/resources.hpp"
#include "providers/cloud/api.hpp"

// What a scale set's tags, model and AKS node pool say about its group.
namespace nodetide::azure {

// The name of its AKS node pool, or null.
const std::string* aks_pool(const ScaleSet& set);

bool has_tags(const ScaleSet& set, const Discovery& discovery);
// Sets `matches` and the bounds.
void read_bounds(const ScaleSet& set, const Discovery& discovery, cloud::Description& description);

// Sets the declared node and the options, and adds a notice for each tag that is ignored.
void read_template(const ScaleSet& set, const std::optional<Shape>& shape, const AgentPool& pool, bool predict_labels,
                   cloud::Description& description);

}  // namespace nodetide::azure
