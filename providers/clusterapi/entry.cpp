#include "providers/clusterapi/entry.hpp"

#include "providers/clusterapi/provider.hpp"
#include "support/checked_flag.hpp"

namespace nodetide::clusterapi {
namespace {

std::vector<std::string> check_management_credentials(const ProviderFlags& flags) {
  const std::optional<kubernetes::ClientOptions> management = management_cluster(flags);
  if (!management) return {};
  const kubernetes::ClientOptions& options = *management;
  if (options.kubeconfig.empty())
    return {"The pod's service account will be used for Cluster API; it was not checked."};
  return {checked_flag("--cloud-config", [&] { const kubernetes::Client client(options); })};
}

std::unique_ptr<Provider> make_from_flags(const ProviderFlags& flags, const ProviderContext& context) {
  const std::optional<kubernetes::ClientOptions> management = management_cluster(flags);
  kubernetes::Client& client = management ? context.connect(*management) : context.workload;
  Options options = read_options(flags.provider.discovery);
  options.await_templates = context.one_look;
  return make_provider(client, context.make_watch_actor, options);
}

}  // namespace

std::optional<kubernetes::ClientOptions> management_cluster(const ProviderFlags& flags) {
  const std::string& kubeconfig = flags.provider.cloud_config;
  if (kubeconfig.empty() && !flags.provider.cloud_config_authoritative) return std::nullopt;
  if (kubeconfig == flags.workload.kubeconfig && (!kubeconfig.empty() || flags.workload.url.empty()))
    return std::nullopt;
  kubernetes::ClientOptions management = flags.workload;
  management.kubeconfig = kubeconfig;
  management.url.clear();
  return management;
}

ProviderEntry registry_entry() {
  return {.gpu_label = "cluster-api/accelerator",
          .check = [](const ProviderFlags& flags) { read_options(flags.provider.discovery); },
          .check_connections = check_management_credentials,
          .make = make_from_flags};
}

}  // namespace nodetide::clusterapi
