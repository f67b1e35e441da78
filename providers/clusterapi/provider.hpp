#pragma once

#include <memory>
#include <string>
#include <vector>

#include "providers/kubernetes/client.hpp"
#include "providers/provider.hpp"
#include "providers/watch.hpp"

namespace nodetide::clusterapi {

struct Options {
  // One per --node-group-auto-discovery. None means every group of every namespace.
  std::vector<std::string> auto_discovery;
  // CAPI_GROUP.
  std::string api_group = "cluster.x-k8s.io";
  // CAPI_VERSION. Empty for the version that the server prefers.
  std::string api_version;
  // CAPI_SCALE_ZERO_DEFAULT_ARCH.
  std::string default_architecture = "amd64";
  // Holds `Live` back while any group waits for its template, for a reader that looks only once.
  bool await_templates = false;
};

// Contacts nothing. Throws InputError, naming the flag or the environment variable.
void validate(const Options& options);

// These specs with the process's environment variables, validated. Contacts nothing. Throws InputError.
Options read_options(std::vector<std::string> auto_discovery);

// Contacts nothing before `start`. The client must outlive the provider; cancel it first for a prompt stop.
std::unique_ptr<Provider> make_provider(kubernetes::Client& management, const watch::ActorFactory& make_actor,
                                        const Options& options);

}  // namespace nodetide::clusterapi
