#pragma once

#include <memory>
#include <string>
#include <vector>

#include "providers/cloud/api.hpp"
#include "providers/registry/entry.hpp"

namespace nodetide::cloud {

using MakeApi = std::unique_ptr<Api> (*)(const Options&);

// The registry's entry for a provider that implements `Api`.
ProviderEntry make_entry(MakeApi make_api, std::string gpu_label, std::vector<std::string> unbalanced_labels);

}  // namespace nodetide::cloud
