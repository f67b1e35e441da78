#include "tools/nodetide/run/provider_setup.hpp"

#include <algorithm>

#include "messages/model/text.hpp"
#include "providers/aws/api.hpp"
#include "providers/azure/api.hpp"
#include "providers/cloud/api.hpp"
#include "providers/clusterapi/provider.hpp"
#include "providers/gce/api.hpp"
#include "providers/overrides/watched.hpp"

namespace nodetide {
namespace {

struct KnownCloud {
  std::string_view name;
  std::unique_ptr<cloud::Api> (*make_api)(const cloud::Options&);
  std::string gpu_label;
  // Labels that differ between groups which are alike.
  std::vector<std::string> unbalanced_labels;
};

// Null for Cluster API.
const KnownCloud* chosen_cloud(const Options& options) {
  static const std::vector<KnownCloud> clouds = {
      {"aws",
       aws::make_api,
       "k8s.amazonaws.com/accelerator",
       {"alpha.eksctl.io/instance-id", "alpha.eksctl.io/nodegroup-name", "eks.amazonaws.com/nodegroup",
        "k8s.amazonaws.com/eniConfig", "lifecycle", "topology.ebs.csi.aws.com/zone", "topology.k8s.aws/zone-id"}},
      {"azure",
       azure::make_api,
       "kubernetes.azure.com/accelerator",
       {"topology.disk.csi.azure.com/zone", "agentpool", "kubernetes.azure.com/agentpool",
        "kubernetes.azure.com/node-image-version", "kubernetes.azure.com/consolidated-additional-properties"}},
      {"gce", gce::make_api, "cloud.google.com/gke-accelerator", {"topology.gke.io/zone"}},
  };
  if (options.provider.name == "clusterapi") return nullptr;
  const auto found = std::ranges::find(clouds, options.provider.name, &KnownCloud::name);
  if (found == clouds.end())
    throw InputError("--cloud-provider=" + options.provider.name + ": there is no such provider");
  return &*found;
}

std::unique_ptr<Provider> make_cloud(const KnownCloud& known, const Options& all, bool one_look, std::stop_token stop) {
  const ProviderOptions& given = all.provider;
  if (given.discovery.empty() && given.nodes.empty()) {
    throw InputError("--cloud-provider=" + given.name +
                     " has no groups to manage; give --node-group-auto-discovery or --nodes=MIN:MAX:NAME");
  }
  cloud::Options options{.discovery = given.discovery,
                         .config_file = given.cloud_config,
                         .cluster_name = given.cluster_name,
                         .regional = given.regional,
                         .inside_cluster = all.client.kubeconfig.empty() && all.client.url.empty(),
                         .scan_interval = given.scan_interval,
                         .await_all = one_look,
                         .stop = std::move(stop)};
  for (const StaticGroup& group : given.nodes) options.named.push_back({group.min, group.max, group.name});
  return cloud::make_provider(known.make_api(options), options);
}

}  // namespace

Settings settings_for_provider(const Options& options) {
  Settings settings = options.settings;
  if (const KnownCloud* known = chosen_cloud(options)) {
    settings.nodes.gpu_label = known->gpu_label;
    std::vector<std::string>& ignored = settings.balance.ignored_labels;
    ignored.insert(ignored.end(), known->unbalanced_labels.begin(), known->unbalanced_labels.end());
  }
  return settings;
}

void validate_provider(const Options& options) {
  if (const KnownCloud* known = chosen_cloud(options)) {
    make_cloud(*known, options, false, {});
  } else {
    clusterapi::read_options(options.provider.discovery);
  }
}

std::optional<kubernetes::ClientOptions> management_cluster(const Options& options) {
  if (options.provider.name != "clusterapi") return std::nullopt;
  const std::string& kubeconfig = options.provider.cloud_config;
  if (kubeconfig.empty() && !options.provider.cloud_config_authoritative) return std::nullopt;
  if (kubeconfig == options.client.kubeconfig && (!kubeconfig.empty() || options.client.url.empty()))
    return std::nullopt;
  kubernetes::ClientOptions management = options.client;
  management.kubeconfig = kubeconfig;
  management.url.clear();
  return management;
}

ProviderSetup::ProviderSetup(const Options& options, kubernetes::Client& workload)
    : options_(options), workload_(workload) {
  if (const auto management = management_cluster(options)) {
    management_ = std::make_unique<kubernetes::Client>(*management);
  }
}

std::unique_ptr<overrides::RuledProvider> ProviderSetup::make(Use use) {
  std::unique_ptr<Provider> provider;
  if (const KnownCloud* known = chosen_cloud(options_)) {
    provider = make_cloud(*known, options_, use == Use::OneLook, stop_.get_token());
  } else {
    clusterapi::Options discovery = clusterapi::read_options(options_.provider.discovery);
    discovery.await_templates = use == Use::OneLook;
    provider = clusterapi::make_provider(management_ ? *management_ : workload_, discovery);
  }
  return overrides::with_group_config(std::move(provider), workload_, {options_.space, options_.group_config_map});
}

void ProviderSetup::cancel() {
  stop_.request_stop();
  if (management_) management_->cancel();
}

}  // namespace nodetide
