#include "tools/program/run_setup.hpp"

#include "providers/edge/environment.hpp"

namespace nodetide {

Settings settings_for_this_process(const Options& options) {
  Settings settings = options.settings;
  settings.own_pod = {environment_variable("POD_NAMESPACE", options.space),
                      environment_variable("POD_NAME", host_name())};
  settings.own_node = NodeName(environment_variable("NODE_NAME"));
  return settings;
}

std::optional<kubernetes::ClientOptions> management_cluster(const Options& options) {
  const std::string& kubeconfig = options.provider.cloud_config;
  if (kubeconfig.empty() && !options.provider.cloud_config_authoritative) return std::nullopt;
  if (kubeconfig == options.client.kubeconfig && (!kubeconfig.empty() || options.client.url.empty()))
    return std::nullopt;
  kubernetes::ClientOptions management = options.client;
  management.kubeconfig = kubeconfig;
  management.url.clear();
  return management;
}

}  // namespace nodetide
