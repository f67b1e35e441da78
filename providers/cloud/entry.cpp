#include "providers/cloud/entry.hpp"

#include <utility>

#include "messages/model/text.hpp"

namespace nodetide::cloud {
namespace {

std::unique_ptr<Provider> make_from_flags(MakeApi make_api, const ProviderFlags& flags, bool one_look,
                                          std::stop_token stop) {
  const ProviderOptions& given = flags.provider;
  if (given.discovery.empty() && given.nodes.empty()) {
    throw InputError("--cloud-provider=" + given.name +
                     " has no groups to manage; give --node-group-auto-discovery or --nodes=MIN:MAX:NAME");
  }
  const Options options{.discovery = given.discovery,
                        .named = given.nodes,
                        .config_file = given.cloud_config,
                        .cluster_name = given.cluster_name,
                        .regional = given.regional,
                        .inside_cluster = flags.workload.kubeconfig.empty() && flags.workload.url.empty(),
                        .scan_interval = given.scan_interval,
                        .await_all = one_look,
                        .stop = std::move(stop)};
  return make_provider(make_api(options), options);
}

}  // namespace

ProviderEntry make_entry(MakeApi make_api, std::string gpu_label, std::vector<std::string> unbalanced_labels) {
  const auto check = [make_api](const ProviderFlags& flags) { make_from_flags(make_api, flags, false, {}); };
  const auto make = [make_api](const ProviderFlags& flags, const ProviderContext& context) {
    return make_from_flags(make_api, flags, context.one_look, context.stop);
  };
  return {.gpu_label = std::move(gpu_label),
          .unbalanced_labels = std::move(unbalanced_labels),
          .check = check,
          .make = make};
}

}  // namespace nodetide::cloud
